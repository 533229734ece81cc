"""The inbox. Its files belong to the users: they are read, and never changed, moved or deleted."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from knnbatch.errors import KnnbatchError
from knnbatch.reading.sources import Source, gather
from knnbatch.store.layout import Layout

KINDS = ("labeled", "unlabeled")


class Letter(NamedTuple):
    """A file in the inbox, as it was when the inbox was listed."""

    kind: str
    name: str  #: Its path under inbox/.
    source: Source
    signature: tuple[int, ...]
    modified: float


def listing(layout: Layout) -> list[Letter]:
    """The files that have no temporary name, oldest first, so that a longer copy follows a shorter one."""
    letters = []
    for kind in KINDS:
        for source in gather(layout.inbox(kind)):
            with suppress(KnnbatchError, FileNotFoundError):  # The folder is empty, or the file just went.
                signature, path = source.signature(), source.path or layout.root
                name = f"{kind}/{path.relative_to(layout.inbox(kind)).as_posix()}"
                letters.append(
                    Letter(
                        kind,
                        os.fsencode(name).decode(errors="replace"),
                        source,
                        signature,
                        path.stat().st_mtime,
                    )
                )
    return sorted(letters, key=lambda letter: (letter.modified, letter.name))


def unfinished(letters: Sequence[Letter], settle_seconds: float) -> set[str]:
    """The names of those still being written: open for writing, or changing within the settling time."""
    if not letters:
        return set()
    age = time.time() - max(letter.modified for letter in letters)
    time.sleep(min(max(settle_seconds - age, 0), settle_seconds))
    written = {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"
    }
    return {letter.name for letter in letters if _has_changed(letter) or _real_path(letter) in written}


def _real_path(letter: Letter) -> str:
    return os.path.realpath(letter.source.path or "")


def _has_changed(letter: Letter) -> bool:
    try:
        return letter.source.signature() != letter.signature
    except KnnbatchError:
        return True

"""Writes that survive a crash: synced first, then renamed into place."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from knnbatch.errors import PassingError


def sync(path: Path) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_synced(source: Path, target: Path) -> None:
    """Rename a file or a folder of files, so that the target is either whole or absent."""
    for path in [*source.iterdir(), source] if source.is_dir() else [source]:
        sync(path)
    source.replace(target)
    sync(target.parent)


def write_atomically(path: Path, text: str) -> None:
    """Replace a text file. The next write takes over the draft that a crash leaves."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(text, encoding="utf-8")
        move_synced(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def storage_faults() -> Iterator[None]:
    """Turn a full disk and its kin into a message."""
    try:
        yield
    except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise PassingError(
            f"The workspace could not be read or written: {error}. Nothing half-done was published. "
            "Mend the cause and run the same command again."
        ) from error

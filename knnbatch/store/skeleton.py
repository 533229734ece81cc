"""An empty workspace."""

import json
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from knnbatch.errors import KnnbatchError
from knnbatch.store import views
from knnbatch.store.files import move_synced, write_atomically
from knnbatch.store.layout import FORMAT, SHELVES, Layout

_SETTINGS = "# The settings of this knnbatch workspace. docs/settings.md in the manual lists the keys.\n"


def check_vacant(layout: Layout) -> None:
    """Refuse a folder where a new workspace would mix with, or overwrite, someone's own files."""
    seeds = {layout.folder(shelf, 0) for shelf in SHELVES}
    taken = [path for shelf in SHELVES for path in (layout.root / shelf).glob("*") if path not in seeds]
    taken += [path for path in (layout.database, layout.journal, layout.report) if path.exists()]
    if layout.views.exists() and not layout.views.read_bytes().startswith(views.HEADER.encode()):
        taken.append(layout.views)
    if layout.staging.exists() and not layout.lock.exists():
        taken.append(layout.staging)
    if taken and not layout.exists():  # Another run may have made the workspace meanwhile.
        raise KnnbatchError(
            f"{layout.root} is no workspace, and {taken[0].relative_to(layout.root)} is in the way of making "
            "it one. Nothing was written. Choose another folder with --workspace."
        )


def create(layout: Layout) -> None:
    """Make what is missing. The format file comes last, so a crash leaves no workspace that looks whole."""
    from knnbatch.store.schemas import write_rows

    draft = layout.staging / "seed"
    for shelf, tables in SHELVES.items():
        if not (seed := layout.folder(shelf, 0)).exists():
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            for table in tables:
                write_rows(draft, table, [])
            seed.parent.mkdir(exist_ok=True)
            move_synced(draft, seed)
    for kind in ("labeled", "unlabeled"):
        layout.inbox(kind).mkdir(parents=True, exist_ok=True)
    if not layout.settings.exists():
        write_atomically(layout.settings, _SETTINGS)
    write_atomically(layout.views, views.script())
    write_atomically(layout.format, json.dumps({"format": FORMAT}) + "\n")


def read_only(layout: Layout) -> duckdb.DuckDBPyConnection:
    """The views of a workspace, empty if it does not exist. This writes nothing there and takes no lock."""
    return views.open_views(layout.root if layout.exists() else Path(_empty().name))


@cache
def _empty() -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="knnbatch-")
    create(Layout(Path(folder.name)))
    return folder

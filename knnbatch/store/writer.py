"""The one writer of a workspace: its lock, its staging folders and the rename that publishes."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

import duckdb
from filelock import FileLock, Timeout

from knnbatch import settings
from knnbatch.errors import PassingError
from knnbatch.store import mirror, skeleton, views
from knnbatch.store.files import move_synced, storage_faults, write_atomically
from knnbatch.store.layout import Layout
from knnbatch.store.schemas import now, write_rows
from knnbatch.store.statements import literal, records

log = logging.getLogger(__name__)

_RESUMABLE = "resume-"


class Stage(NamedTuple):
    out: Path  #: Becomes the published folder.
    work: Path


class Store:
    """A workspace in the hands of its writer. A rehearsal sees the same views, and publishes nothing."""

    def __init__(self, layout: Layout, database: duckdb.DuckDBPyConnection, staging: Path) -> None:
        self.layout, self.settings = layout, settings.load(layout.settings)
        self.is_rehearsal = staging != layout.staging
        self._database, self._staging, self._is_behind = database, staging, not self.is_rehearsal
        database.execute(f"SET temp_directory = {literal(staging / 'spill')}")

    @property
    def database(self) -> duckdb.DuckDBPyConnection:
        """The views, up to date with everything published."""
        self.reconcile()
        return self._database

    def reconcile(self) -> None:
        if self._is_behind:
            mirror.reconcile(self._database, self.layout)
            self._is_behind = False

    @contextmanager
    def spare_views(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A copy of the views that may be redefined. It reads the whole ledger from one file."""
        with self.database.cursor() as spare:
            spare.execute("ATTACH OR REPLACE ':memory:' AS spare; USE spare")
            spare.execute(views.script(self.layout.root, mirror.TABLES))
            yield spare

    def records(self, query: str, **parameters: Any) -> list[dict[str, Any]]:
        """The rows of a small query."""
        return records(self.database.execute(query, parameters))

    def value(self, query: str, **parameters: Any) -> Any:
        """The first value of a query, or None if it has no row."""
        rows = self.database.execute(query, parameters).fetchall()
        return rows[0][0] if rows else None

    def next_number(self, shelf: str) -> int:
        return self.layout.numbers(shelf)[-1] + 1 if self.layout.exists() else 1

    def remember(self, **fields: Any) -> None:
        """Write top-level settings that are not yet as given."""
        changed = {name: value for name, value in fields.items() if getattr(self.settings, name) != value}
        if changed and not self.is_rehearsal:
            settings.remember(self.layout.settings, **changed)
            self.settings = settings.load(self.layout.settings)

    @contextmanager
    def stage(self, resumable_as: str = "") -> Iterator[Stage]:
        """Fresh folders, or those that an interrupted job of the same name left."""
        if resumable_as:
            folder = self._staging / f"{_RESUMABLE}{resumable_as}"
            self.clear_staging(keeping=folder.name)
        else:
            folder = Path(mkdtemp(dir=self._staging))
        stage, is_interrupted = Stage(folder / "out", folder / "work"), False
        try:
            for path in stage:
                path.mkdir(parents=True, exist_ok=True)
            yield stage
        except (PassingError, OSError, KeyboardInterrupt):
            is_interrupted = True
            raise
        finally:
            if not (resumable_as and is_interrupted):
                shutil.rmtree(folder, ignore_errors=True)

    def clear_staging(self, keeping: str = "") -> None:
        """Remove what interrupted jobs left, except the one named."""
        for folder in self._staging.glob(f"{_RESUMABLE}*"):
            if folder.name != keeping:
                shutil.rmtree(folder, ignore_errors=True)

    def publish(self, stage: Stage, shelf: str, number: int) -> None:
        """The commit point: one rename."""
        if not self.is_rehearsal:
            self._is_behind = True
            move_synced(stage.out, self.layout.folder(shelf, number))

    def decide(self, table: str, rows: list[dict[str, Any]]) -> int:
        """Publish a promotion or corrections. Returns the decision's id."""
        common = {"decision_id": (number := self.next_number("decisions")), "decided_at": now()}
        with self.stage() as stage:
            write_rows(stage.out, table, (common | row for row in rows))
            self.publish(stage, "decisions", number)
        return number


@contextmanager
def writing(layout: Layout) -> Iterator[Store]:
    """Become the writer, creating the workspace if need be."""
    with storage_faults():
        if not layout.exists():
            skeleton.check_vacant(layout)
        layout.root.mkdir(parents=True, exist_ok=True)
        with _locked(layout):
            _tidy(layout)
            with views.open_views(layout.root, mirror.TABLES) as database:
                store = Store(layout, database, layout.staging)
                mirror.attach(database, layout)
                yield store
                store.reconcile()


@contextmanager
def rehearsing(layout: Layout) -> Iterator[Store]:
    """Act as the writer would, with no lock and no trace in the workspace."""
    with (
        storage_faults(),
        TemporaryDirectory(prefix="knnbatch-") as staging,
        skeleton.read_only(layout) as base,
    ):
        yield Store(layout, base, Path(staging))


@contextmanager
def _locked(layout: Layout) -> Iterator[None]:
    lock = FileLock(layout.lock)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for another run that is writing to %s.", layout.root)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _tidy(layout: Layout) -> None:
    """Finish the skeleton, and remove what a crash left that no job can resume."""
    layout.staging.mkdir(exist_ok=True)
    for folder in layout.staging.iterdir():
        if not folder.name.startswith(_RESUMABLE):
            shutil.rmtree(folder, ignore_errors=True)
    for draft in (layout.settings, layout.journal, layout.views):
        draft.with_name(f".{draft.name}.draft").unlink(missing_ok=True)
    if not layout.exists():
        skeleton.create(layout)
    elif not layout.views.exists() or layout.views.read_bytes() != views.script().encode():
        write_atomically(layout.views, views.script())

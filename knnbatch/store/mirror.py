"""The private DuckDB file: the samples, the ledger and the registry, reconciled from what is published."""

import logging

import duckdb

from knnbatch.store.layout import SHELVES, Layout
from knnbatch.store.statements import literal, quoted
from knnbatch.store.views import files_in, parquet

TABLES = ("entries", "samples", "retirements", "sketches", "models", "promotions", "corrections")

log = logging.getLogger(__name__)


def attach(database: duckdb.DuckDBPyConnection, layout: Layout) -> None:
    """Attach the file. All that it holds is also published, so one that cannot be used is made anew."""
    try:
        _attach(database, layout)
        if not any(_mirrored(database, shelf) - set(layout.numbers(shelf)) for shelf in SHELVES):
            return
    except duckdb.Error as error:
        log.warning("Rebuilding %s from the published files: %s", layout.database.name, error)
    database.execute("DETACH DATABASE IF EXISTS private")
    layout.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)
    layout.database.unlink(missing_ok=True)
    _attach(database, layout)


def reconcile(database: duckdb.DuckDBPyConnection, layout: Layout) -> None:
    """Copy in the folders that were published since the last time, all or nothing."""
    new = {shelf: sorted(set(layout.numbers(shelf)) - _mirrored(database, shelf)) for shelf in SHELVES}
    if not any(new.values()):
        return
    with database.cursor() as copying:  # Closing it undoes an unfinished transaction.
        copying.begin()
        for shelf, numbers in new.items():
            folders = [layout.folder(shelf, number) for number in numbers]
            for table in (table for table in SHELVES[shelf] if table in TABLES):
                found = [
                    files_in(folder, table) for folder in folders if any(folder.glob(f"{table}*.parquet"))
                ]
                if found:
                    _append(copying, table, parquet(*found))
            copying.execute(f"INSERT INTO private.folders SELECT {literal(shelf)}, unnest({numbers})")
        copying.commit()


def _attach(database: duckdb.DuckDBPyConnection, layout: Layout) -> None:
    database.execute(f"ATTACH {literal(layout.database)} AS private")
    database.execute("CREATE TABLE IF NOT EXISTS private.folders (shelf VARCHAR, number BIGINT)")


def _mirrored(database: duckdb.DuckDBPyConnection, shelf: str) -> set[int]:
    numbers = database.execute(f"SELECT number FROM private.folders WHERE shelf = {literal(shelf)}")
    return {number for (number,) in numbers.fetchall()}


def _append(database: duckdb.DuckDBPyConnection, table: str, rows: str) -> None:
    database.execute(f"CREATE TABLE IF NOT EXISTS private.{table} AS FROM {rows} LIMIT 0")
    if table == "samples":  # Each file may bring columns of its own.
        for name, kind, *_ in database.execute(f"DESCRIBE FROM {rows}").fetchall():
            database.execute(f"ALTER TABLE private.samples ADD COLUMN IF NOT EXISTS {quoted(name)} {kind}")
    database.execute(f"INSERT INTO private.{table} BY NAME FROM {rows}")

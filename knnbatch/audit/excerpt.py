"""The views, narrowed to a few folders, so that a report's cost does not grow with a workspace's age."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import duckdb

from knnbatch.store.layout import SHELVES, Layout
from knnbatch.store.statements import records, statement
from knnbatch.store.views import files_in, parquet

Record = dict[str, Any]

#: "Recent" is this many batches. Scored batches stop sooner once they hold this many rows.
RECENT_BATCHES, _RECENT_ROWS = 30, 5_000_000
_SHELF_OF = {table: shelf for shelf, tables in SHELVES.items() for table in tables}


class Scorings(NamedTuple):
    entries: list[int]
    versions: set[int]
    rows: int


class Excerpt:
    """It changes the views of the in-memory `database`, and nothing in the workspace.

    The ledger and the registry are read once. Published folders never change, so all that follows agrees.
    """

    def __init__(self, layout: Layout, database: duckdb.DuckDBPyConnection) -> None:
        self.layout, self.database = layout, database
        for view in ("stored.entries", "batches", "models", "corrections"):
            self.keep(view, f"FROM {view}")
        (self.totals,) = self.rows("totals")
        self.recent = self.scorings("batches", RECENT_BATCHES)

    def rows(self, name: str, **fragments: object) -> list[Record]:
        """The result of sql/report/NAME.sql."""
        return self.query(self.text(name, **fragments))

    def text(self, name: str, **fragments: object) -> str:
        return statement(f"report/{name}", **{slot: str(value) for slot, value in fragments.items()})

    def query(self, text: str) -> list[Record]:
        return records(self.database.execute(text))

    def column(self, text: str) -> list[Any]:
        return [value for (value,) in self.database.execute(text).fetchall()]

    def scorings(self, ledger: str, count: int, before: int = 2**62) -> Scorings:
        """The newest scorings of `ledger`, among the entries below `before`."""
        found = self.rows("scored_batches", ledger=ledger, before=before, batches=count, rows=_RECENT_ROWS)
        versions, rows = {one["model_version"] for one in found}, sum(one["rows_accepted"] for one in found)
        return Scorings([one["entry"] for one in found], versions, rows)

    def files(self, table: str, numbers: Iterable[int]) -> str:
        """SQL that reads a stored table from these folders alone."""
        folders = (self.layout.folder(_SHELF_OF[table], number) for number in sorted({0, *numbers}))
        return parquet(*(files_in(folder, table) for folder in folders if any(folder.glob(f"{table}*"))))

    def narrow(self, table: str, numbers: Iterable[int]) -> None:
        """From now on every view sees only these folders of a stored table."""
        self._define(f"stored.{table}", f"FROM {self.files(table, numbers)}")

    def keep(self, view: str, query: str) -> None:
        """From now on the view holds what the query gives now."""
        table = f"kept_{view.replace('.', '_')}"
        self.database.execute(f"CREATE OR REPLACE TABLE {table} AS {query}")
        self._define(view, f"FROM {table}")

    def _define(self, view: str, query: str) -> None:
        self.database.execute(f"CREATE OR REPLACE VIEW {view} WITH (defer_binding = true) AS {query}")

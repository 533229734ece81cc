"""What a user asks for a delivered file, and what becomes of it."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from knnbatch.errors import KnnbatchError
from knnbatch.reading.settings import Reading
from knnbatch.settings import overlaid

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Request:
    """The options of `ingest` and `score`. Each reads those that apply to it."""

    reading: Reading = field(default_factory=Reading)
    label: str | None = None
    id: str | None = None
    features: tuple[str, ...] | None = None
    replaces: tuple[int, ...] = ()
    append: bool = False
    update: bool = False
    accept: bool = False
    rescore: bool = False  #: Whether a file that another version has scored is scored again.
    inbox_path: str | None = None  #: Set by the nightly run, whose failures go into the ledger.

    @classmethod
    def of(
        cls, features: Names = None, columns: Names = None, replaces: int | Iterable[int] = (), **options: Any
    ) -> "Request":
        """From options as people write them."""
        reading = {name: options.pop(name, None) for name in Reading.model_fields} | {
            "columns": _names(columns)
        }
        replaces = (replaces,) if isinstance(replaces, int) else tuple(map(int, replaces))
        return cls(overlaid(Reading(), **reading), features=_names(features), replaces=replaces, **options)

    def __post_init__(self) -> None:
        if self.replaces and self.append:
            raise KnnbatchError("--replaces and --append contradict each other. Give one of them.")


@dataclass(frozen=True)
class Outcome:
    """`unchanged` files were delivered before. `interrupted` ones met a fault that may pass."""

    source_file: str
    state: Literal["published", "unchanged", "held", "failed", "interrupted"]
    message: str | None = None
    batch_id: int | None = None
    rows_read: int = 0
    rows_accepted: int = 0
    rows_rejected: int = 0
    rows_unfamiliar: int | None = None
    model_version: int | None = None
    replaces: tuple[int, ...] = ()
    columns: str = ""  #: Which column was taken for what.
    rejects: tuple[dict[str, Any], ...] = ()  #: The first few.
    is_dry_run: bool = False

    @property
    def is_ok(self) -> bool:
        return self.state in ("published", "unchanged")

    def __str__(self) -> str:
        name, message = self.source_file, self.message or ""
        if not self.rows_read:
            return message if message.startswith(name) else f"{name}: {message}"
        place = (
            f"would be {self.state} (dry run)"
            if self.is_dry_run
            else f"{self.state} as batch {self.batch_id}"
        )
        counts = (
            f"{self.rows_read:,} rows read, {self.rows_accepted:,} accepted, {self.rows_rejected:,} rejected"
        )
        if self.model_version:
            counts += f", {self.rows_unfamiliar:,} unfamiliar to model {self.model_version}"
        if self.replaces:
            place += f", replacing batch {', '.join(map(str, self.replaces))}"
        lines = [f"{name}: {place}. {counts}.", self.columns, *map(_described, self.rejects)]
        if (more := self.rows_rejected - len(self.rejects)) > 0:
            where = "" if self.is_dry_run else f": SELECT * FROM rejects WHERE batch_id = {self.batch_id}"
            lines.append(f"and {more:,} more rejects{where}")
        return "\n  ".join(filter(None, [*lines, message]))


def _names(names: Names) -> tuple[str, ...] | None:
    """In text they stand between commas, and in double quotes if they hold one."""
    if isinstance(names, str):
        names = next(csv.reader([" ".join(names.splitlines())], skipinitialspace=True), [])
    return tuple(name.strip() for name in names or ()) or None


def _described(reject: dict[str, Any]) -> str:
    cell = f", {reject['column_name']} {(reject['value'] or '')[:60]!r}" if reject["column_name"] else ""
    return f"row {reject['source_row']}{cell}: {reject['reason']}"

"""Query results as a table, CSV or JSON. DuckDB renders the rows, and they stream."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import duckdb

from knnbatch.cli.terminal import say
from knnbatch.errors import KnnbatchError
from knnbatch.store.statements import connect, literal, records, statement

_TABLE_ROWS = 1000
_CONFUSION_LABELS = 20


def print_query(database: duckdb.DuckDBPyConnection, query: str, format: str) -> None:
    try:
        if (result := database.sql(query)) is not None:
            {"table": _table, "csv": _csv, "json": _json}[format](database, result)
    except duckdb.Error as error:
        raise KnnbatchError(f"The query failed. {error}") from None


def print_rows(rows: Iterable[dict[str, Any]]) -> None:
    """A few rows as a table, with floats to six digits."""
    import pyarrow as pa

    short = [
        {name: float(f"{v:.6g}") if isinstance(v, float) else v for name, v in row.items()} for row in rows
    ]
    if short:
        with connect() as database:
            _table(database, database.from_arrow(pa.Table.from_pylist(short)))


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2, default=lambda time: time.isoformat()))


def print_evaluation(database: duckdb.DuckDBPyConnection, version: int) -> None:
    """Precision and recall by label, and the confusion matrix."""
    rows = records(database.execute(statement("audit/label_results", version=str(version))))
    confusions = [row.pop("predicted") for row in rows]
    if len(rows) > _CONFUSION_LABELS:
        say("Held-out results by label. The view confusion_matrix has what each was taken for.")
    else:
        say("Held-out results by label, and how often each was predicted as label 1, 2 and so on:")
        rows = [
            {
                "#": number,
                **row,
                **{str(at): counts.get(other["label"], 0) for at, other in enumerate(rows, 1)},
            }
            for number, (row, counts) in enumerate(zip(rows, confusions, strict=True), 1)
        ]
    print_rows(rows)


def _table(database: duckdb.DuckDBPyConnection, result: duckdb.DuckDBPyRelation) -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000
    result.show(max_rows=_TABLE_ROWS, max_width=width, max_col_width=200 if width > 1000 else 30)


def _csv(database: duckdb.DuckDBPyConnection, result: duckdb.DuckDBPyRelation) -> None:
    database.execute(statement("audit/csv_field"))
    names = ", ".join(f"csv_text({literal(name)})" for name in result.columns)
    fields = ", ".join(
        f"{'csv_number' if _is_number(kind) else 'csv_text'}(#{place}::VARCHAR)"
        for place, kind in enumerate(result.types, 1)
    )
    pages = _pages(result.select(f"concat_ws(',', {fields})"), "\n")
    print(database.execute(f"SELECT concat_ws(',', {names})").fetchall()[0][0])
    for page in pages:
        print(page)


def _is_number(kind: duckdb.sqltypes.DuckDBPyType) -> bool:
    return kind.id in ("double", "float", "bigint", "integer", "hugeint", "decimal", "boolean")


def _json(database: duckdb.DuckDBPyConnection, result: duckdb.DuckDBPyRelation) -> None:
    # JSON has no NaN or infinity.
    columns = (
        f"CASE WHEN isfinite(#{place}) THEN #{place} END" if kind.id in ("double", "float") else f"#{place}"
        for place, kind in enumerate(result.types, 1)
    )
    names = result.select("*").columns  # A name that occurs twice gets a suffix.
    pairs = ", ".join(f"{literal(name)}, {column}" for name, column in zip(names, columns, strict=True))
    opening = "["
    for page in _pages(result.select(f"json_object({pairs})::VARCHAR"), ",\n "):
        print(opening + page, end="")
        opening = ",\n "
    print("[]" if opening == "[" else "]")


def _pages(lines: duckdb.DuckDBPyRelation, separator: str) -> Iterator[str]:
    rows = lines.iter_rows()
    while page := list(islice(rows, 10_000)):
        yield separator.join(next(zip(*page, strict=True)))

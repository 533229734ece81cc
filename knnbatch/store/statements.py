"""DuckDB connections, and the statements in sql/."""

from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

import duckdb

_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "storage_compatibility_version": "v1.2.0"}


def connect(path: str = ":memory:", *, shared: str = "", **config: Any) -> duckdb.DuckDBPyConnection:
    """A connection that never downloads an extension. Those with one `shared` name share a database."""
    if shared:
        return _shared(shared, **config).cursor()
    database = duckdb.connect(path, config={**_OFFLINE, **config})
    database.execute("SET enable_progress_bar = false")
    return database


@cache
def _shared(name: str, **config: Any) -> duckdb.DuckDBPyConnection:
    return connect(**config)


@cache
def _text(name: str) -> str:
    return files("knnbatch.sql").joinpath(f"{name}.sql").read_text(encoding="utf-8")


def statement(name: str, /, **fragments: str) -> str:
    """The text of sql/NAME.sql, with each ${slot} filled by SQL made with `quoted` or `literal`."""
    return Template(_text(name)).safe_substitute(fragments)


def quoted(*names: str) -> str:
    """Names as a list of SQL identifiers."""
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def literal(text: object) -> str:
    """Text as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def records(result: duckdb.DuckDBPyConnection) -> list[dict[str, Any]]:
    """The rows of a small result, as dictionaries."""
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

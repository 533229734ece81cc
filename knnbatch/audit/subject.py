"""What `explain` is asked about: a scored row, or measurements that someone typed."""

import math
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import duckdb

from knnbatch.columns import stored_name
from knnbatch.errors import KnnbatchError
from knnbatch.reading.names import match_name
from knnbatch.reading.numbers import parse_number
from knnbatch.store.statements import literal, quoted, records, statement

Typed = Mapping[str, float | str] | Sequence[float | str]


def scored_row(database: duckdb.DuckDBPyConnection, features: Sequence[str], **asked: Any) -> dict[str, Any]:
    """The one scored row that has the asked values in these columns of prediction_history."""
    if asked["source_file"]:
        asked["source_file"] = PurePath(asked["source_file"]).name
    asked = {name: value for name, value in asked.items() if value is not None}
    query = statement(
        "audit/scored_rows", features=quoted(*map(stored_name, features)), condition=_equal(asked)
    )
    found = records(database.execute(query))
    found = [row for row in found if row["batch_state"] == "published"] or found
    if len(found) == 1:
        return found[0]
    wish = ", ".join(f"{name} {value!r}" for name, value in asked.items())
    if found:
        choices = "; ".join(
            f"--batch {row['batch_id']} --row {row['source_row']} ({row['source_file']})" for row in found
        )
        raise KnnbatchError(f"Several scored rows have {wish}. Choose one: {choices}.")
    if "source_row" in asked:
        place = {name: asked[name] for name in asked.keys() - {"source_id", "model_version"}}
        for reject in records(database.execute(f"FROM rejects WHERE {_equal(place)} ORDER BY batch_id DESC")):
            raise KnnbatchError(
                f"Row {reject['source_row']} of {reject['source_file']} was rejected: {reject['reason']}. "
                f"It came as: {reject['raw_row']}"
            )
    raise KnnbatchError(f"No scored row has {wish}. The view prediction_history lists them.")


def typed_row(typed: Typed, features: Sequence[str]) -> list[float]:
    """Measurements by name, or in the order of the features."""
    example = " ".join(f"{name}=..." for name in features)
    if isinstance(typed, Mapping):
        named = {match_name(name, features) or name: value for name, value in typed.items()}
        if len(typed) != len(features) or set(named) != set(features):
            raise KnnbatchError(
                f"The model measures {', '.join(features)}, not {', '.join(typed)}. Give {example}"
            )
        typed = [named[name] for name in features]
    if len(typed) != len(features):
        raise KnnbatchError(f"The model takes {len(features)} measurements, not {len(typed)}. Give {example}")
    values = [parse_number(value) if isinstance(value, str) else float(value) for value in typed]
    for name, value in zip(features, values, strict=True):
        if not math.isfinite(value):
            raise KnnbatchError(f"{name} is {value}, but must be a finite number.")
    return values


def _equal(values: Mapping[str, Any]) -> str:
    return " AND ".join(f"{name} = {literal(value)}" for name, value in values.items())

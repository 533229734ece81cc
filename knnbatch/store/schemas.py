"""The columns of the stored tables. Samples and predictions also hold the columns of their input."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

_INT, _FLOAT, _TEXT, _FLAG = pa.int64(), pa.float64(), pa.string(), pa.bool_()
_TIME = pa.timestamp("us", "UTC")


def _all(kind: pa.DataType, *names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, kind)


_ORIGIN = {"batch_id": _INT, "source_file": _TEXT, "source_row": _INT}
_SAMPLE = {**_all(_INT, "sample_id", "first_sample_id"), **_all(_TEXT, "source_id", "label"), **_ORIGIN}
_SPREAD = {"feature": _TEXT, **_all(_FLOAT, "mean", "stddev", "min", "max")}
_SPEC = {
    "model_version": _INT,
    "k": _INT,
    "metric": _TEXT,
    "p": _FLOAT,
    "scaler": _TEXT,
    "log": _FLAG,
    "weights": _TEXT,
    "balanced": _FLAG,
}
_COLUMNS = {
    "entries": {
        **_all(_INT, "entry", "batch_id"),
        **_all(_TEXT, "kind", "source_file", "sheet", "inbox_path", "content_hash", "state", "message"),
        **_all(_INT, "rows_read", "rows_accepted", "rows_rejected", "rows_unfamiliar", "rows_conflicting"),
        "model_version": _INT,
        "features": pa.list_(_TEXT),
        "replaces": pa.list_(_INT),
        "recorded_at": _TIME,
    },
    "samples": _SAMPLE,
    "retirements": _all(_INT, "batch_id", "sample_id"),
    "predictions": {
        **_ORIGIN,
        "source_id": _TEXT,
        "model_version": _INT,
        "predicted_label": _TEXT,
        "vote_fraction": _FLOAT,
        "vote_fractions": pa.map_(_TEXT, _FLOAT),
        "neighbor_ids": pa.list_(_INT),
        "neighbor_distances": pa.list_(_FLOAT),
        "voter_count": _INT,
        **_all(_FLAG, "is_tie", "is_unfamiliar"),
        "scored_at": _TIME,
        "entry": _INT,
    },
    "rejects": {
        **_all(_INT, "entry", "source_row"),
        **_all(_TEXT, "column_name", "value", "reason", "raw_row"),
    },
    "sketches": {"entry": _INT, "hash": pa.uint64(), "copies": _INT},
    "summaries": {"entry": _INT, **_SPREAD},
    "models": {
        **_SPEC,
        **_all(_INT, "sample_count", "label_count"),
        **_all(_FLOAT, "accuracy", "accuracy_low", "accuracy_high", "balanced_accuracy"),
        **_all(_FLOAT, "majority_accuracy", "bayes_accuracy"),
        "evaluation": _TEXT,
        "evaluated_rows": _INT,
        "features": pa.list_(_TEXT),
        **_all(_TEXT, "options", "data_fingerprint", "recipe"),
        "trained_at": _TIME,
    },
    "model_samples": {"model_version": _INT, **_SAMPLE},
    "scaling_stats": {
        "model_version": _INT,
        **_SPREAD,
        "is_logged": _FLAG,
        **_all(_FLOAT, "center", "scale"),
    },
    "trials": {**_SPEC, "score": _FLOAT, "is_chosen": _FLAG},
    "label_metrics": {
        "model_version": _INT,
        "label": _TEXT,
        **_all(_INT, "sample_count", "support"),
        **_all(_FLOAT, "precision", "recall"),
    },
    "confusion": {"model_version": _INT, **_all(_TEXT, "label", "predicted_label"), "count": _INT},
    "reviews": {
        **_all(_INT, "model_version", "sample_id"),
        **_all(_TEXT, "label", "left_out_label", "suggested_label"),
        **_all(_FLOAT, "agreement", "suspicion"),
    },
    "promotions": {
        **_all(_INT, "decision_id", "model_version", "previous_version"),
        **_all(_TEXT, "action", "reason"),
        "decided_at": _TIME,
    },
    "corrections": {
        **_all(_INT, "decision_id", "sample_id", "first_sample_id"),
        **_all(_TEXT, "source_id", "action", "old_label", "new_label", "reason"),
        "decided_at": _TIME,
    },
}
SCHEMAS = {name: pa.schema(columns) for name, columns in _COLUMNS.items()}


def now() -> datetime:
    """The time to record."""
    return datetime.now(UTC)


def write_rows(folder: Path, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write a few rows of a stored table. A column that a row lacks is NULL."""
    write_table(folder / f"{name}.parquet", pa.Table.from_pylist(list(rows), SCHEMAS[name]))


def write_columns(folder: Path, name: str, **columns: Any) -> None:
    """Write a stored table from arrays. A number stands for a column that holds it in every row."""
    length = max(len(column) for column in columns.values() if not isinstance(column, int))
    arrays = {
        key: pa.repeat(column, length) if isinstance(column, int) else pa.array(column, from_pandas=True)
        for key, column in columns.items()
    }
    write_table(folder / f"{name}.parquet", pa.table(arrays).select(SCHEMAS[name].names).cast(SCHEMAS[name]))


def write_table(path: Path, table: pa.Table, **options: Any) -> None:
    """Write Parquet. Arrow's own schema is left out, so that every reader sees the same plain types."""
    with pa.OSFile(str(path), "wb") as file:
        pq.write_table(table, file, store_schema=False, **options)

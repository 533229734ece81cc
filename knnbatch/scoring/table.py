"""Answers as a Parquet file of predictions. Writing costs as much as searching, so encodings matter."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from knnbatch.model.version import Model
from knnbatch.search.election import Answers
from knnbatch.store.schemas import SCHEMAS, write_table

_SCHEMA = SCHEMAS["predictions"]
_LABEL = pa.dictionary(pa.int32(), pa.string())
_FRACTIONS = pa.map_(_LABEL, pa.field("value", pa.float64(), nullable=False))
_IDS, _DISTANCES = (
    pa.list_(pa.field("element", kind, nullable=False)) for kind in (pa.int64(), pa.float64())
)
_DELTAS = ("source_row", "neighbor_ids.list.element")
_FEW_VALUES = ("predicted_label", "vote_fractions.key_value.key", "voter_count")


def answer_columns(model: Model, answers: Answers, unfamiliar: np.ndarray) -> dict[str, Any]:
    """The columns that the model adds to each row."""
    labels, (decisions, fractions, distances, rows) = pa.array(model.labels, pa.string()), answers
    starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
    voted = pa.DictionaryArray.from_arrays(fractions.labels, labels, safe=False)
    return {
        "predicted_label": pa.DictionaryArray.from_arrays(decisions.winners, labels, safe=False),
        "vote_fraction": decisions.fractions,
        "vote_fractions": pa.MapArray.from_arrays(
            fractions.starts.astype(np.int32), voted, fractions.values, _FRACTIONS
        ),
        "neighbor_ids": pa.ListArray.from_arrays(starts, model.sample_ids.take(rows.ravel()), _IDS),
        "neighbor_distances": pa.ListArray.from_arrays(starts, distances.ravel(), _DISTANCES),
        "voter_count": decisions.voter_counts,
        "is_tie": decisions.ties,
        "is_unfamiliar": unfamiliar,
    }


def write_predictions(path: Path, shared: dict[str, Any], own: dict[str, Any]) -> None:
    """`shared` holds the values that are the same in every row, and `own` the other columns."""
    first = pa.array(np.zeros(len(own["source_row"]), np.int32))
    columns = own | {
        name: pa.DictionaryArray.from_arrays(first, pa.array([value], _SCHEMA.field(name).type), safe=False)
        for name, value in shared.items()
    }
    ours = _SCHEMA.names
    order = [*ours[:4], *(name for name in columns if name not in ours), *ours[4:]]
    table = pa.table({name: columns[name] for name in order})
    # A column that cannot be NULL needs no mark on each value to say that it is not.
    fields = [field.with_nullable(field.type == pa.string()) for field in table.schema]
    write_table(
        path,
        pa.Table.from_arrays(table.columns, schema=pa.schema(fields)),
        use_dictionary=[*shared, *_FEW_VALUES],
        column_encoding=dict.fromkeys(_DELTAS, "DELTA_BINARY_PACKED"),
        write_statistics=[
            *shared,
            "source_row",
        ],  # With these, a query for one batch or row skips the others.
    )

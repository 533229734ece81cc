"""Answers as a Parquet file of predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from knnbatch.model.version import Model
from knnbatch.search.election import Answers
from knnbatch.store.schemas import SCHEMAS, write_table

_SCHEMA = SCHEMAS["predictions"]


def answer_columns(model: Model, answers: Answers, unfamiliar: np.ndarray) -> dict[str, Any]:
    """The columns that the model adds to each row."""
    labels, (decisions, fractions, distances, rows) = pa.array(model.labels, pa.string()), answers
    starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32)
    return {
        "predicted_label": pa.DictionaryArray.from_arrays(decisions.winners, labels, safe=False),
        "vote_fraction": decisions.fractions,
        "vote_fractions": pa.MapArray.from_arrays(
            fractions.starts.astype(np.int32), labels.take(fractions.labels), fractions.values
        ),
        "neighbor_ids": pa.ListArray.from_arrays(starts, model.sample_ids.take(rows.ravel())),
        "neighbor_distances": pa.ListArray.from_arrays(starts, distances.ravel()),
        "voter_count": decisions.voter_counts,
        "is_tie": decisions.ties,
        "is_unfamiliar": unfamiliar,
    }


def write_predictions(path: Path, shared: dict[str, Any], own: dict[str, Any]) -> None:
    """`shared` holds the values that are the same in every row, and `own` the other columns."""
    length = len(own["source_row"])
    columns = {
        name: pa.repeat(pa.scalar(value, _SCHEMA.field(name).type), length) for name, value in shared.items()
    }
    columns |= own
    ours = _SCHEMA.names
    order = [*ours[:4], *(name for name in columns if name not in ours), *ours[4:]]
    write_table(path, pa.table({name: columns[name] for name in order}))

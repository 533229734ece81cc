"""Row numbers for parts that are read side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnbatch.batches.profile import Profile
from knnbatch.columns import stored_name
from knnbatch.monitor import Monitor
from knnbatch.reading.chunk import Chunk
from knnbatch.reading.delivery import Part
from knnbatch.store.schemas import SCHEMAS
from knnbatch.threads import in_order

#: Takes the number of rows that a part has, and returns the number in all the parts before it.
RowsBefore = Callable[[int], int]
PartWork = Callable[[int, Part, RowsBefore], Profile]


def on_threads(
    work: PartWork, parts: Sequence[Part], features: int, threads: int, monitor: Monitor, name: str
) -> Profile:
    """Work on every part, and add up the profiles.

    A part of a text file learns its row count only by being read. So each hands the running count on to the
    next as soon as it has read, before it does its real work.
    """
    counts: list[Future[int]] = [Future() for _ in range(len(parts) + 1)]
    counts[0].set_result(0)

    def rows_before(number: int, rows: int) -> int:
        counts[number + 1].set_result(counts[number].result() + rows)
        return counts[number].result()

    def work_on(number: int) -> Profile:
        try:
            return work(number, parts[number], partial(rows_before, number))
        finally:
            counts[number + 1].cancel()  # If this part failed before its count, the next must not wait.

    total = Profile.empty(features)
    with monitor.progress(name, sum(part.weight for part in parts)) as advance:
        for number, profile in enumerate(in_order(work_on, range(len(parts)), threads)):
            total = total.plus(profile)
            advance(parts[number].weight)
    return total


def input_columns(
    chunk: Chunk, columns: np.ndarray, features: Sequence[str], rows_before: int
) -> dict[str, Any]:
    """A chunk's accepted rows as they are stored. `columns` are its values as (features, rows)."""
    return {
        "source_row": chunk.rows + rows_before,
        "source_id": pa.nulls(len(chunk.rows), pa.string()) if chunk.ids is None else chunk.ids,
        **dict(zip(map(stored_name, features), columns, strict=True)),
        **dict(zip(chunk.carried.column_names, chunk.carried.columns, strict=True)),
    }


def numbered_rejects(rejects: pa.Table, rows_before: int, entry: int) -> pa.Table:
    """A chunk's rejects as they are stored."""
    columns = dict(zip(rejects.column_names, rejects.columns, strict=True))
    columns |= {
        "entry": pa.repeat(entry, len(rejects)),
        "source_row": pc.add(rejects["source_row"], rows_before),
    }
    return pa.table(columns, schema=SCHEMAS["rejects"]).sort_by("source_row")

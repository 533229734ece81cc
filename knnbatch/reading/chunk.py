"""The rows of one part of a file, each accepted or rejected."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from knnbatch.reading import arrays

REJECTS = pa.schema(
    [
        ("source_row", pa.int64()),
        ("column_name", pa.string()),
        ("value", pa.string()),
        ("reason", pa.string()),
        ("raw_row", pa.string()),
    ]
)


@dataclass(frozen=True)
class Chunk:
    """Row numbers count from 1 within the part."""

    rows_read: int
    rows: np.ndarray  # (accepted,)
    values: np.ndarray  # (accepted, features), all finite
    ids: pa.StringArray | None
    labels: pa.StringArray | None
    carried: pa.Table
    rejects: pa.Table
    names: tuple[str | None, ...]  # of the features, then of the id and the label
    raw: Callable[[np.ndarray], pa.StringArray]  # rows as they came, by their place from 0

    def rejecting(self, mask: np.ndarray, reason: str | pa.StringArray, column: str | None = None) -> "Chunk":
        """This chunk with the masked rows moved to its rejects. An array holds one reason for each."""
        mask = np.asarray(mask, bool)
        if not mask.any():
            return self
        value = None
        if column is not None and column in self.names:
            cells = [*self.values.T, self.ids, self.labels][self.names.index(column)]
            cells = arrays.arrow(cells) if isinstance(cells, np.ndarray) else cells
            value = None if cells is None else arrays.as_text(cells.filter(arrays.arrow(mask)))
        return self.less(mask, [faults(self.rows[mask], column, value, reason)])

    def less(self, mask: np.ndarray, found: list[pa.Table]) -> "Chunk":
        """This chunk without the masked rows, whose faults are given."""
        new = pa.concat_tables(found)
        raw = self.raw(arrays.numbers_of(arrays.joined(new["source_row"]), np.int64) - 1)
        rejects = pa.concat_tables([self.rejects, pa.Table.from_arrays([*new.columns, raw], schema=REJECTS)])
        kept = arrays.arrow(~mask)
        return replace(
            self,
            rows=self.rows[~mask],
            values=self.values.compress(~mask, axis=0),
            ids=None if self.ids is None else self.ids.filter(kept),
            labels=None if self.labels is None else self.labels.filter(kept),
            carried=self.carried.filter(kept) if self.carried.num_columns else self.carried,
            rejects=rejects.sort_by("source_row"),
        )


def faults(
    rows: np.ndarray, column: str | None, value: pa.StringArray | None, reason: str | pa.StringArray
) -> pa.Table:
    """Rejects without their raw rows."""

    def each(given: str | pa.Array | None) -> pa.Array:
        if given is None:
            return pa.nulls(len(rows), pa.string())
        return pa.repeat(arrays.word(given), len(rows)) if isinstance(given, str) else given.cast(pa.string())

    return pa.Table.from_arrays([arrays.arrow(rows), *map(each, (column, value, reason))], REJECTS.names[:-1])


NO_REJECTS = pa.Table.from_batches([], REJECTS)

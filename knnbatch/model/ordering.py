"""The order of rows that their content alone decides."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def sorting_order(values: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Row numbers by label, then by each feature in turn, then by group."""
    keys = [labels, *values.T, *([] if groups is None else [groups])]
    table = pa.table({str(number): key for number, key in enumerate(keys)})
    return (
        pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy().view(np.int64)
    )


def sorted_values(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The rows in that order. -0 becomes 0, since sorting cannot tell the two apart."""
    taken = np.asarray(values, np.float64).take(order, 0)
    return np.add(taken, 0.0, out=taken)

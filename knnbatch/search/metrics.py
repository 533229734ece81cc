"""The metrics that the search serves, and what each needs of its points."""

import math
from dataclasses import dataclass

import numpy as np

from knnbatch.errors import KnnbatchError
from knnbatch.search import distances
from knnbatch.search.compiled import kernel

#: Distances within this share of the k-th distance count as equal to it.
TOLERANCE = 1e-9
#: Beyond this, powers of ordinary differences leave the range of float64.
MAX_P = 32

_FORMULAS = {
    "euclidean": (distances.SQUARES, 2.0),
    "manhattan": (distances.SUM, 1.0),
    "chebyshev": (distances.LARGEST, 1.0),
    "cosine": (distances.HALF_SQUARES, 2.0),
    "inner-product": (distances.DOT, 2.0),
    "hamming": (distances.MISMATCHES, 1.0),
    "jaccard": (distances.JACCARD, 1.0),
}


@dataclass(frozen=True)
class Metric:
    """A formula of `distances` and the power to which it raises the values."""

    formula: int
    p: float

    @classmethod
    def named(cls, name: str, p: float = 2.0) -> "Metric":
        """The metric of that name. Only minkowski reads `p`."""
        if name == "minkowski":
            name = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}.get(p, name)
        if name in _FORMULAS:
            return cls(*_FORMULAS[name])
        if name != "minkowski":
            raise KnnbatchError(f"Unknown metric {name!r}. Choose from {', '.join(_FORMULAS)}, minkowski.")
        if not 1 <= p <= MAX_P:
            raise KnnbatchError(f"p is {p}, but must lie from 1 to {MAX_P}. For more, use chebyshev.")
        return cls(distances.WHOLE_POWERS if p == int(p) else distances.POWERS, float(p))

    @property
    def has_boxes(self) -> bool:
        """Whether the distance to a bounding box bounds the distances to its points."""
        return self.formula not in (distances.DOT, distances.JACCARD)

    @property
    def is_product(self) -> bool:
        """Whether a matrix product can estimate the distances."""
        return self.formula in (distances.SQUARES, distances.HALF_SQUARES, distances.DOT)

    def faults(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """The rows of (rows, features) that have no distance, as a mask for each reason that occurs."""
        found = {}
        limit = (1e300 / values.shape[1]) ** (1 / self.p) / 2
        if not _all_within(values.reshape(-1), limit):
            found["a value is NaN, infinite or too large for a distance"] = ~(abs(values) <= limit).all(1)
        if self.formula == distances.HALF_SQUARES and (zero := ~values.any(axis=1)).any():
            found["a zero vector has no cosine distance"] = zero
        return found

    def prepare(self, values: np.ndarray) -> np.ndarray:
        """Rows as the formula takes them: contiguous float64, unit length for cosine, 0 or 1 for jaccard."""
        values = np.require(values, np.float64, ["C", "W"])
        for reason, rows in self.faults(values).items():
            raise KnnbatchError(f"Row {rows.argmax() + 1}: {reason}.")
        if self.formula == distances.JACCARD:
            return (values != 0).astype(np.float64)
        if self.formula == distances.HALF_SQUARES:
            values = values.copy()
            _to_unit_length(values)
        return values


@kernel
def _all_within(values: np.ndarray, limit: float) -> bool:
    within = 0
    for at in range(len(values)):
        within += abs(values[at]) <= limit
    return within == len(values)


@kernel
def _to_unit_length(values: np.ndarray) -> None:
    """Dividing by the largest value first gives proportional rows the same bits, so that they tie."""
    for row in values:
        largest = squares = 0.0
        for value in row:
            largest = max(largest, abs(value))
        for feature in range(len(row)):
            row[feature] /= largest
            squares += row[feature] * row[feature]
        length = math.sqrt(squares)
        for feature in range(len(row)):
            row[feature] /= length

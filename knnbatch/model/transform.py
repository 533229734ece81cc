"""The map from raw measurements to the space in which a model measures distances."""

import math
from typing import NamedTuple

import numpy as np

from knnbatch.search.compiled import kernel


class Transform(NamedTuple):
    """Log, then (x - center) / scale, then a linear map. Each row gives the same bits in any company."""

    floors: np.ndarray  #: A feature with a floor above 0 becomes log(max(x, floor)).
    center: np.ndarray
    scale: np.ndarray
    axes: np.ndarray  #: (dimensions, features), or empty for no map.

    @classmethod
    def logging(cls, floors: np.ndarray) -> "Transform":
        """Take logs where there is a floor, and do nothing else."""
        return cls(floors, np.zeros(len(floors)), np.ones(len(floors)), np.empty((0, len(floors))))

    @classmethod
    def from_json(cls, fields: dict[str, list[float]]) -> "Transform":
        floors, center, scale, axes = (np.array(fields[name], np.float64) for name in cls._fields)
        return cls(floors, center, scale, axes.reshape(-1, len(floors)))

    def to_json(self) -> dict[str, list[float]]:
        return {name: values.tolist() for name, values in self._asdict().items()}

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Map (rows, features) to (rows, dimensions)."""
        if not (len(self.axes) or any(map(np.count_nonzero, (self.floors, self.center, self.scale - 1)))):
            return values
        mapped = np.empty((len(values), len(self.axes) or len(self.floors)))
        _apply(self, np.require(values, np.float64, ["C", "W"]), np.empty(len(self.floors)), mapped)
        return mapped


@kernel
def _apply(transform: Transform, values: np.ndarray, scaled: np.ndarray, mapped: np.ndarray) -> None:
    """A plain loop, because BLAS sums in an order that depends on the size of the chunk."""
    for row in range(len(values)):
        target = scaled if len(transform.axes) else mapped[row]
        for feature in range(len(target)):
            value, floor = values[row, feature], transform.floors[feature]
            if floor > 0:
                value = math.log(max(value, floor))
            target[feature] = (value - transform.center[feature]) / transform.scale[feature]
        for dimension in range(len(transform.axes)):
            total = 0.0
            for feature in range(len(scaled)):
                total += transform.axes[dimension, feature] * scaled[feature]
            mapped[row, dimension] = total

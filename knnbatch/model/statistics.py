"""Statistics of training rows, computed by DuckDB, and the transforms that follow from them."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from knnbatch.errors import KnnbatchError
from knnbatch.model.ordering import sorted_values, sorting_order
from knnbatch.model.spec import COVARIANCE_METRICS, Spec
from knnbatch.model.transform import Transform
from knnbatch.search.brute import serial_blas
from knnbatch.store.statements import connect, statement

#: Beyond this, sums of squares leave the range of float64.
LARGEST_VALUE = 1e140
#: Directions with less than this share of the largest variance are taken for collinear, and dropped.
_COLLINEAR = 1e-12
#: A direction that barely varies within labels separates them well, but must not count without bound.
_LEAST_WITHIN = 1e-6
#: A feature whose spread is below this share of its size is constant but for rounding.
_ROUNDING = 1e-15
_STRIP_ROWS = 2048


class Statistics:
    """Of `values` (samples, features) and their label numbers. Each is computed when first needed.

    Float sums depend on their order. The rows are therefore sorted by label and value, and summed on one
    thread, so the same rows in any order give the same bits.
    """

    def __init__(self, values: np.ndarray, labels: np.ndarray, *, in_order: bool = False) -> None:
        self._given, self._in_order = (values, labels), in_order

    def transform(self, spec: Spec) -> Transform:
        """The transform for a model's settings."""
        floors = self.log_floors if spec.log else np.zeros(self._given[0].shape[1])
        return (self.logged if spec.log else self).linear(spec.scaler, spec.metric)._replace(floors=floors)

    def linear(self, scaler: str, metric: str) -> Transform:
        """Center, scale and, for a covariance metric, whiten. Whitening undoes any scaler."""
        transform = Transform.logging(np.zeros(self._given[0].shape[1]))
        if metric in COVARIANCE_METRICS:
            with serial_blas():
                return self.linear("standard", "euclidean")._replace(axes=self._whitening(metric))
        if scaler == "standard":
            center, scale = self.summary["mean"], self.summary["stddev"]
        elif scaler == "minmax":
            center, scale = self.summary["min"], self.summary["max"] - self.summary["min"]
        elif scaler == "robust":
            center, scale = self._quartiles["median"], self._quartiles["range"]
        else:
            return transform
        return transform._replace(center=center, scale=np.where(scale > _ROUNDING * abs(center), scale, 1.0))

    @cached_property
    def summary(self) -> dict[str, np.ndarray]:
        """mean, stddev, min, max and least_positive, each (features,)."""
        values = self._rows[0]
        if not (largest := max(-values.min(), values.max())) <= LARGEST_VALUE:
            raise KnnbatchError(
                f"A value of size {largest:g} is too large for a variance. Correct or remove it."
            )
        return self._query("summary", self._strips(values))

    @cached_property
    def log_floors(self) -> np.ndarray:
        """Half the least positive value, so that a 0 has a log. 0 for a feature with negative values."""
        return np.where(self.summary["min"] >= 0, self.summary["least_positive"] / 2, 0.0)

    @cached_property
    def logged(self) -> "Statistics":
        """The statistics of the logs."""
        values, labels = self._rows
        return Statistics(Transform.logging(self.log_floors).apply(values), labels, in_order=True)

    @cached_property
    def _rows(self) -> tuple[np.ndarray, np.ndarray]:
        values, labels = self._given
        if self._in_order:
            return values, labels
        order = sorting_order(values, labels)
        return sorted_values(values, order), labels[order]

    @cached_property
    def _quartiles(self) -> dict[str, np.ndarray]:
        return self._query("quartiles", self._strips(self._rows[0]))

    @cached_property
    def _covariances(self) -> dict[str, np.ndarray]:
        """Of the standardized values: `total` and `within` labels, each (features, features)."""
        standardized = self.linear("standard", "euclidean").apply(self._rows[0])
        cells, size = self._query("covariances", self._strips(standardized)), standardized.shape[1]
        matrices = {name: np.empty((size, size)) for name in ("total", "within")}
        for name, matrix in matrices.items():
            matrix[cells["one"], cells["other"]] = matrix[cells["other"], cells["one"]] = cells[name]
        return matrices

    def _whitening(self, metric: str) -> np.ndarray:
        variances, directions = np.linalg.eigh(self._covariances["total"])
        real = variances > _COLLINEAR * max(variances[-1], 1.0)
        axes = (directions[:, real] / np.sqrt(variances[real])).T
        if metric == "within-class" and len(axes):
            variances, directions = np.linalg.eigh(axes @ self._covariances["within"] @ axes.T)
            axes = (directions / np.sqrt(np.maximum(variances, _LEAST_WITHIN))).T @ axes
        return np.ascontiguousarray(axes)

    def _strips(self, values: np.ndarray) -> pa.Table:
        """The rows as the SQL takes them: one list of values for each feature and short run of one label."""
        labels = self._rows[1]
        rows, features = values.shape
        starts = np.union1d(np.flatnonzero(np.diff(labels)) + 1, np.arange(0, rows, _STRIP_ROWS))
        offsets = np.append(starts + rows * np.arange(features)[:, None], rows * features)
        return pa.table(
            {
                "feature": np.repeat(np.arange(features), len(starts)),
                "strip": np.tile(np.arange(len(starts)), features),
                "label": np.tile(labels[starts], features),
                "measurements": pa.LargeListArray.from_arrays(offsets, values.T.ravel()),
            }
        )

    @staticmethod
    def _query(name: str, strips: pa.Table) -> dict[str, Any]:
        with connect(threads=1, shared="statistics") as database:
            database.register("strips", strips)
            return database.execute(statement(f"statistics/{name}")).fetchnumpy()

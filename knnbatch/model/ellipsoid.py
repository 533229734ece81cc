"""An ellipsoid around the logs of some rows: their usual sizes and proportions.

Among logs, another unit is the same shift for a small specimen as for a large one.
"""

import numpy as np

from knnbatch.model.transform import Transform
from knnbatch.search.brute import serial_blas
from knnbatch.search.compiled import kernel, step

#: Logs count as varying by at least this much in every direction, so a few per cent is never strange.
_LEAST_SPREAD = 0.04
#: With more features than this, each is judged by itself.
_MOST_CORRELATED = 64
#: Up to this share of zeros or negatives are taken for slips. A feature with more zeros than the second
#: share is a count or a code, not a size, and gets no log.
_SLIPS, _ZEROS = 0.005, 0.1
#: Nor does one with zeros whose logs fit a bell curve this many times worse than its values do.
_WORSE_FIT = 1.1
#: Rows this many times farther out than nine in ten are slips too, and have no say in the shape.
STRAY = 3.0
_BLOCK = 64


def fit(values: np.ndarray, floors: np.ndarray, samples: int) -> Transform:
    """The map under which these rows are a ball of spread 1. The fewer the `samples`, the looser it is."""
    points = Transform.logging(floors).apply(values)
    spread, center = points.std(axis=0), np.median(points, axis=0)
    scale = np.where(floors > 0, 1.0, np.where(spread > 1e-12 * abs(center), spread, abs(center) + 1))
    points, least = (points - center) / scale, max(_LEAST_SPREAD, 2 / samples)

    def shape_of(kept: np.ndarray) -> Transform:
        middle = center + scale * kept.mean(axis=0)
        if len(floors) > _MOST_CORRELATED:
            return Transform(
                floors, middle, scale * np.hypot(kept.std(axis=0), least), np.empty((0, len(floors)))
            )
        with serial_blas():
            covariance = np.cov(kept, rowvar=False, bias=True) + least**2 * np.eye(len(floors))
            axes = np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))
        return Transform(floors, middle, scale, axes)

    shape = shape_of(points)
    for _ in range(2):
        reaches = reach(shape, values)
        shape = shape_of(points[reaches <= STRAY * np.quantile(reaches, 0.9, method="higher")])
    return shape


def log_floors(values: np.ndarray) -> np.ndarray:
    """For each feature, where its log stops falling, or 0 if it gets no log."""
    slips = max(_SLIPS * len(values), len(values) >= 20)
    least = np.where(values > 0, values, np.inf).min(axis=0)
    lacking, negative = (values <= 0).sum(axis=0), (values < 0).sum(axis=0)
    has_log = (negative <= slips) & (lacking <= max(slips, _ZEROS * len(values))) & (least > 1e-290)
    for feature in np.flatnonzero(has_log & (lacking > 1)):  # Such as a percentage that runs down to 0.
        positive = values[values[:, feature] > 0, feature]
        logs = np.log(positive)
        has_log[feature] = logs.std() * np.exp(logs.mean()) <= _WORSE_FIT * positive.std()
    return np.where(has_log, np.where(lacking <= slips, least / 1e4, least / 2), 0.0)


def reach(shape: Transform, values: np.ndarray) -> np.ndarray:
    """How far each raw row lies from the middle. Every scored row passes here, so the logs are rough."""
    reaches, scaled = np.empty(len(values)), np.zeros((values.shape[1] + 2, _BLOCK))
    _reach(shape, np.require(values, np.float64, ["C", "W"]), scaled, reaches)
    return reaches


@kernel
def _reach(shape: Transform, values: np.ndarray, scaled: np.ndarray, reaches: np.ndarray) -> None:
    """Rows go in blocks, one to a vector lane. The axes are lower triangular."""
    features = values.shape[1]
    along, squares = scaled[features], scaled[features + 1]
    lanes = len(along)
    for start in range(0, len(values), lanes):
        block = values[start : start + lanes]
        squares[:] = 0.0
        for feature in range(features):
            column, floor = scaled[feature], shape.floors[feature]
            center, factor = shape.center[feature], 1 / shape.scale[feature]
            for lane in range(len(block)):
                along[lane] = block[lane, feature]
            for lane in range(lanes):
                value = _rough_log(max(along[lane], floor)) if floor > 0 else along[lane]
                column[lane] = (value - center) * factor
            if len(shape.axes):
                along[:] = 0.0
                for other in range(feature + 1):
                    weight = shape.axes[feature, other]
                    for lane in range(lanes):
                        along[lane] += weight * scaled[other, lane]
                column = along
            for lane in range(lanes):
                squares[lane] += column[lane] * column[lane]
        for lane in range(len(block)):
            reaches[start + lane] = np.sqrt(squares[lane])


@step
def _rough_log(value: float) -> float:
    """Within 0.001: the exponent's bits, and a cubic in the mantissa's."""
    bits = np.float64(value).view(np.int64)
    rest = np.int64((bits & 0xFFFFFFFFFFFFF) | (1023 << 52)).view(np.float64) - 1
    return (np.int32(bits >> 52) - 1023) * 0.693147 + rest * (0.98626 + rest * (0.10857 * rest - 0.40168))

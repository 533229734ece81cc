"""Where the training rows lie, whatever the model's metric: a range for each feature, and an ellipsoid."""

from typing import Any, NamedTuple

import numpy as np

from knnbatch.model import ellipsoid
from knnbatch.model.pool import Pool
from knnbatch.model.rows import Rows
from knnbatch.model.splits import generator, sample
from knnbatch.model.transform import Transform
from knnbatch.search.compiled import kernel

_MARGIN, _LEAST_RADIUS = 1.25, 3.5
#: A value is in range up to at least this many times larger, or smaller, than any that training holds.
_LEAST_FACTOR = 3.0
#: An outpost needs this many rows near it.
_COMPANY = 3
_OUTPOST_ROWS, _MOST_OUTPOSTS, _OUTPOST_CELLS = 2000, 64, 4096
#: Rows outside the ball may be real if they are this share of their label, or in such a tail of a feature.
_OF_LABEL, _TAIL = 0.05, 0.002


class Envelope(NamedTuple):
    shape: Transform  #: It maps the ellipsoid to a ball.
    radius: float
    #: Places outside the ball where training rows gather: a rare label, say, or the very smallest specimens.
    outposts: np.ndarray
    lows: np.ndarray  #: By feature: the least that a positive value may be.
    highs: np.ndarray  #: By feature: the most that a value of either sign may be.

    @classmethod
    def learn(cls, rows: Rows, pool: Pool) -> "Envelope":
        """From ordered rows. The limits follow from how far each fold of the pool lies beyond the others."""
        values, floors = pool.rows.values, ellipsoid.log_floors(pool.rows.values)
        reaches, under, over = np.zeros((3, len(values)))
        for part in pool.parts:
            others, own = values[~part], values[part]
            reaches[part] = ellipsoid.reach(ellipsoid.fit(others, floors, pool.evidence), own)
            under[part] = _ratios(np.where(others > 0, others, np.inf).min(axis=0), own).max(axis=1)
            over[part] = _ratios(abs(own), abs(others).max(axis=0)).max(axis=1)
        shape = ellipsoid.fit(values, floors, pool.evidence)
        usual = min(pool.usual(reaches), ellipsoid.STRAY * float(np.quantile(reaches, 0.9)))
        radius = pool.widened(_MARGIN) * max(usual, _LEAST_RADIUS)

        summary = rows.statistics.summary
        down, up = (
            pool.widened(1.0) ** 2 * max(_LEAST_FACTOR, 2 * pool.usual(ratio)) for ratio in (under, over)
        )
        largest, unbounded = np.maximum(summary["max"], -summary["min"]), np.finfo(np.float64).max
        highs = np.where(largest > 0, largest * up, unbounded)
        return cls(shape, radius, _outposts(rows, shape, radius), summary["least_positive"] / down, highs)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Envelope":
        outposts, lows, highs = (np.array(fields[name], np.float64) for name in cls._fields[2:])
        shape = Transform.from_json(fields["shape"])
        return cls(shape, fields["radius"], outposts.reshape(-1, len(lows)), lows, highs)

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in self._fields[2:]}
        return {"shape": self.shape.to_json(), "radius": self.radius, **arrays}

    def excludes(self, values: np.ndarray) -> np.ndarray:
        """A mask over raw rows."""
        values = np.require(values, np.float64, ["C", "W"])
        mask = ~(ellipsoid.reach(self.shape, values) <= self.radius)
        if len(self.outposts) and len(outside := np.flatnonzero(mask)):
            gaps = _gaps(self.shape.apply(values[outside]), self.outposts)
            mask[outside] = gaps > _outpost_radius(self.shape, self.radius)
        _mark_out_of_range(values, self.lows, self.highs, mask)
        return mask


def _ratios(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """0 where there is nothing to compare, and never so large that a limit made from it overflows."""
    with np.errstate(all="ignore"):
        return np.where((below > 0) & (above < np.inf), np.minimum(above / below, 1e100), 0.0)


def _outpost_radius(shape: Transform, radius: float) -> float:
    """The more features there are, the farther apart even the rows of one cluster lie."""
    return radius * min(0.6, 0.18 * len(shape.floors) ** 0.5)


def _outposts(rows: Rows, shape: Transform, radius: float) -> np.ndarray:
    """Cover the rows outside the ball that an ordinary file could be made of. Slips are left bare."""
    random, near = generator(0, "outposts"), _outpost_radius(shape, radius)
    outside = rows.part(ellipsoid.reach(shape, rows.values) > radius)
    low, high = np.quantile(rows.values[:: 1 + rows.values.size // 1_000_000], [_TAIL, 1 - _TAIL], axis=0)
    is_extreme = (((outside.values <= low) | (outside.values >= high)) & (low < high)).any(axis=1)
    outside = outside.part(is_extreme | (outside.label_sizes > _OF_LABEL * rows.label_sizes)[outside.labels])
    points = shape.apply(outside.values[sample(outside, _OUTPOST_ROWS, random, evenly=True)])
    is_bare, company = np.ones(len(points), bool), np.zeros(len(points), int)
    for row in random.permutation(len(points))[:_OUTPOST_ROWS]:
        if is_bare[row]:
            gaps = _gaps(points, points[row : row + 1])
            company[row] = np.count_nonzero(gaps <= near)
            is_bare &= gaps > near / 2
    busiest = np.argsort(-company, kind="stable")[: min(_MOST_OUTPOSTS, _OUTPOST_CELLS // points.shape[1])]
    return points[busiest[company[busiest] >= _COMPANY]]


def _gaps(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each point's distance from the nearest of a few others."""
    gaps = np.full(len(points), np.inf)
    _lower_to_squares(points, others, gaps)
    return np.sqrt(gaps)


@kernel
def _lower_to_squares(points: np.ndarray, others: np.ndarray, least: np.ndarray) -> None:
    for row in range(len(points)):
        for other in range(len(others)):
            total = 0.0
            for feature in range(points.shape[1]):
                total += (points[row, feature] - others[other, feature]) ** 2
            if total < least[row]:
                least[row] = total


@kernel
def _mark_out_of_range(values: np.ndarray, lows: np.ndarray, highs: np.ndarray, mask: np.ndarray) -> None:
    for row in range(len(values)):
        for feature in range(len(lows)):
            value = values[row, feature]
            if (abs(value) > highs[feature]) | ((value > 0) & (value < lows[feature])):
                mask[row] = True

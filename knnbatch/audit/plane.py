"""The one or two features that the pictures show, and the model's answers across them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from knnbatch.audit.specimens import Specimens
from knnbatch.model.classifier import Classifier
from knnbatch.search.index import Index
from knnbatch.search.metrics import Metric
from knnbatch.threads import cores

#: A feature that is not shown is estimated from this many samples near each spot.
FILLED_FROM = 5
#: Positive values get a log axis if the largest is this many times the smallest.
_LOG_RATIO = 50
_CANDIDATES, _MOST_CELLS_DRAWN = 10, 1500


class Axis(NamedTuple):
    feature: int
    is_log: bool
    low: float  #: A logarithm on a log axis, as is `high`.
    high: float

    @classmethod
    def around(cls, feature: int, samples: np.ndarray, new: np.ndarray, is_log: bool | None) -> "Axis":
        """It takes in all values, except strays so far out that they would squeeze the rest into a corner."""
        is_log = samples.max() > _LOG_RATIO * samples.min() if is_log is None else is_log
        is_log = bool(is_log and samples.min() > 0)
        if is_log:
            samples, new = np.log(samples), np.log(new[new > 0])
        low, high = np.quantile(samples, [0.01, 0.99], method="nearest")
        reach, values = (high - low) or np.ptp(samples), np.concatenate([samples, new])
        values = values[(values >= low - reach) & (values <= high + reach)]
        margin = max(0.05 * np.ptp(values), 1e-9 * abs(low)) if np.ptp(values) else 0.1 * abs(low) or 1.0
        return cls(feature, is_log, float(values.min() - margin), float(values.max() + margin))

    def place(self, values: np.ndarray) -> np.ndarray:
        """Where raw values lie: from 0 to 1 if they are on the axis."""
        with np.errstate(divide="ignore", over="ignore"):
            values = np.log(np.maximum(values, 0)) if self.is_log else values
            return (values - self.low) / (self.high - self.low)

    def value(self, places: np.ndarray) -> np.ndarray:
        values = self.low + places * (self.high - self.low)
        return np.exp(values) if self.is_log else values


def shown_features(specimens: Specimens) -> tuple[int, ...]:
    """All features, or of more than two the pair in which near samples most often share a label."""
    if len(specimens.features) <= 2:
        return tuple(range(len(specimens.features)))
    rows = specimens.some(1500)
    values, labels = specimens.values[rows], specimens.numbers[rows]
    ranks = np.column_stack([np.sort(column).searchsorted(column) for column in values.T]).astype(float)
    ranks -= ranks.mean(axis=0)
    sums = np.zeros((len(specimens.labels), ranks.shape[1]))
    np.add.at(sums, labels, ranks)
    sizes = np.bincount(labels, minlength=len(sums)).clip(1)
    explained = (sums**2 / sizes[:, None]).sum(axis=0) / (ranks**2).sum(axis=0).clip(1)

    def purity(pair: tuple[int, ...]) -> float:
        return float((labels[_nearest(ranks[:, pair], ranks[:, pair], 6)] == labels[:, None]).mean())

    return max(
        combinations(sorted(np.argsort(-explained, kind="stable")[:_CANDIDATES].tolist()), 2), key=purity
    )


def places_of(axes: Sequence[Axis], values: np.ndarray) -> np.ndarray:
    """(rows, axes) for raw (rows, axes). What lies beyond an axis is put at its end."""
    return np.column_stack([axis.place(values[:, at]) for at, axis in enumerate(axes)]).clip(0, 1)


@dataclass(frozen=True)
class Regions:
    """A grid of answers. Its first row is the bottom one, and with one feature the only one."""

    winners: np.ndarray  #: -1 where a row would have no distance.
    unfamiliar: np.ndarray
    cells: np.ndarray | None  #: At k=1 with every feature shown, the nearest sample.
    agreement: float | None  #: With features left out: how often a sample's answer is that of its spot.

    @classmethod
    def across(cls, axes: Sequence[Axis], specimens: Specimens, classifier: Classifier) -> "Regions":
        shown, is_partial = [axis.feature for axis in axes], len(axes) < len(specimens.features)
        affordable = specimens.affordable(classifier.spec.k)
        side = int(np.clip(affordable ** (1 / len(axes)), 48, 240 if is_partial else 720))
        steps = (np.arange(side) + 0.5) / side
        spots = np.column_stack([grid.ravel() for grid in np.meshgrid(*[steps] * len(axes))])
        queries = np.empty((len(spots), len(specimens.features)))
        if is_partial:
            queries = _filled(axes, specimens.values[specimens.some(20_000)], spots)
        queries[:, shown] = np.column_stack([axis.value(spots[:, at]) for at, axis in enumerate(axes)])

        usable = np.ones(len(queries), bool)
        for faulty in classifier.spec.distance.faults(classifier.transform.apply(queries)).values():
            usable &= ~faulty
        answers = classifier.answer(queries[usable], 1, cores())
        winners, cells, unfamiliar = np.full(len(spots), -1), np.full(len(spots), -1), ~usable
        winners[usable], cells[usable] = answers.decisions.winners, answers.rows[:, 0]
        if specimens.familiarity and not is_partial:
            unfamiliar[usable] = specimens.familiarity.unfamiliar(queries[usable], answers)

        agreement = None
        if is_partial:
            checked = specimens.values[specimens.some(500)]
            across, up = (places_of(axes, checked[:, shown]) * side).astype(int).clip(0, side - 1).T
            agreement = float(
                (classifier.answer(checked).decisions.winners == winners[up * side + across]).mean()
            )
        has_cells = classifier.spec.k == 1 and not is_partial and len(np.unique(cells)) <= _MOST_CELLS_DRAWN
        shape = (-1, side)
        return cls(
            winners.reshape(shape),
            unfamiliar.reshape(shape),
            cells.reshape(shape) if has_cells else None,
            agreement,
        )


def _filled(axes: Sequence[Axis], known: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """A likely row for each spot: the mean of the samples near it, moved there along the linear trend."""
    places = places_of(axes, known[:, [axis.feature for axis in axes]])
    slopes = np.linalg.lstsq(places - places.mean(axis=0), known - known.mean(axis=0))[0]
    rests, near = known - places @ slopes, _nearest(places, spots, FILLED_FROM)
    filled = sum(rests[rows] for rows in near.T) / near.shape[1] + spots @ slopes
    return filled.clip(known.min(axis=0), known.max(axis=0))


def _nearest(points: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    return Index(points, Metric.named("euclidean")).neighbors(queries, min(count, len(points)))[1]

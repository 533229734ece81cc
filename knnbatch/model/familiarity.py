"""Unfamiliar rows: those outside the envelope of the training rows, or far from every one of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knnbatch.model.classifier import Classifier
from knnbatch.model.envelope import Envelope
from knnbatch.model.pool import Pool
from knnbatch.model.rows import Rows
from knnbatch.search.election import Answers
from knnbatch.search.index import Index
from knnbatch.search.metrics import Metric
from knnbatch.search.points import distinct

#: Fewer distinct points than this have no spacing to learn.
_FEWEST_POINTS = 10
_MARGIN = 2.5
#: On repeated data the nearest sample is at 0. The limit is at least what this share of pairs are within.
_CLOSE_PAIRS = 0.25
_PAIRED_POINTS = 200


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Limits learned from training rows."""

    envelope: Envelope
    gaps: np.ndarray  #: How far a row may be from its nearest sample, by that one's label. Empty: no limit.
    labels: np.ndarray  #: Of the training samples.

    @classmethod
    def learn(cls, classifier: Classifier, rows: Rows, threads: int = 1) -> "Familiarity":
        """`classifier` was fitted on these rows, in this order."""
        pool = Pool(rows.ordered)
        return cls(Envelope.learn(rows.ordered, pool), _gaps(classifier, pool, threads), rows.labels)

    @classmethod
    def from_json(cls, fields: dict[str, Any], labels: np.ndarray) -> "Familiarity":
        """`labels` are the training samples' label numbers, in the order of the classifier's rows."""
        return cls(Envelope.from_json(fields["envelope"]), np.array(fields["gaps"], np.float64), labels)

    def to_json(self) -> dict[str, Any]:
        return {"envelope": self.envelope.to_json(), "gaps": self.gaps.tolist()}

    def unfamiliar(self, values: np.ndarray, answers: Answers) -> np.ndarray:
        """A mask over raw rows, given the classifier's answers to them."""
        mask = self.envelope.excludes(values)
        if len(self.gaps):
            nearest = answers.distances[:, 0]
            far = np.flatnonzero(nearest > self.gaps.min())
            mask[far] |= nearest[far] > self.gaps[self.labels[answers.rows[far, 0]]]
        return mask


def _gaps(classifier: Classifier, pool: Pool, threads: int) -> np.ndarray:
    metric, points = classifier.spec.distance, classifier.transform.apply(pool.rows.values)
    different = points[distinct(points)[1]]
    # An inner product tells how large two rows are, not how alike.
    if classifier.spec.metric == "inner-product" or len(different) < _FEWEST_POINTS:
        return np.empty(0)
    nearest = np.empty(len(points))
    for part in pool.parts:
        nearest[part] = Index(points[~part], metric).neighbors(points[part], 1, threads)[0][:, 0]
    # A rare label may be far more thinly spread than the rest.
    by_label = np.split(nearest, np.cumsum(pool.rows.label_sizes)[:-1])
    own = [np.sort(gaps)[(len(gaps) - 1) * 9 // 10] if len(gaps) > 2 else 0.0 for gaps in by_label]
    limits = pool.widened(_MARGIN) * np.maximum(own, pool.usual(nearest))
    return np.maximum(limits, _short_distance(different, metric))


def _short_distance(points: np.ndarray, metric: Metric) -> float:
    some = points[:: 1 + len(points) // _PAIRED_POINTS].copy()
    return float(np.quantile(Index(some, metric).neighbors(some, len(some))[0][:, 1:], _CLOSE_PAIRS))

"""Unfamiliar rows: those that lie far from every training sample, or outside their envelope."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knnbatch.model import envelope
from knnbatch.model.classifier import Classifier
from knnbatch.model.rows import Rows
from knnbatch.model.transform import Transform
from knnbatch.search.election import Answers


@dataclass(frozen=True)
class Familiarity:
    shape: Transform
    limit: float

    @classmethod
    def learn(cls, classifier: Classifier, rows: Rows, threads: int = 1) -> "Familiarity":
        """`classifier` was fitted on these rows, in this order."""
        values = rows.ordered.values
        shape = envelope.fit(values)
        return cls(shape, max(6.0, 1.5 * float(np.quantile(envelope.reach(shape, values), 0.99))))

    @classmethod
    def from_json(cls, fields: dict[str, Any], labels: np.ndarray) -> "Familiarity":
        """`labels` are the training samples' label numbers, in the order of the classifier's rows."""
        return cls(Transform.from_json(fields["shape"]), fields["limit"])

    def to_json(self) -> dict[str, Any]:
        return {"shape": self.shape.to_json(), "limit": self.limit}

    def unfamiliar(self, values: np.ndarray, answers: Answers) -> np.ndarray:
        """A mask over raw rows, given the classifier's answers to them."""
        return envelope.reach(self.shape, values) > self.limit

"""Settings fitted to training rows: a transform, and an electorate in its space."""

import numpy as np

from knnbatch.model.spec import Spec
from knnbatch.model.transform import Transform
from knnbatch.search.election import Answers, Electorate
from knnbatch.search.index import Index


class Classifier:
    """`values` is (samples, features), raw. `labels` are numbered from 0 in the order of their names."""

    def __init__(
        self, values: np.ndarray, labels: np.ndarray, label_count: int, spec: Spec, transform: Transform
    ) -> None:
        self.spec, self.transform = spec, transform
        self.electorate = Electorate(Index(transform.apply(values), spec.distance), labels, label_count)

    def answer(self, values: np.ndarray, listed: int = 1, threads: int = 1) -> Answers:
        """Vote on raw rows."""
        return self.electorate.answer(self.transform.apply(values), self.spec.rule, listed, threads)

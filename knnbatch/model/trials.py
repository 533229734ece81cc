"""Leave-one-out trials: which samples a setting gets right when their own group has no say."""

from collections.abc import Sequence

import numpy as np

from knnbatch.model.classifier import Classifier
from knnbatch.model.rows import Rows
from knnbatch.model.spec import Spec
from knnbatch.model.splits import folds, generator
from knnbatch.search.vote import Rule

#: To leave a group out, a search goes that much deeper. Larger groups are left out fold by fold.
LARGEST_GROUP = 256
#: With fewer groups than this for each feature, a within-class covariance flatters the rows it came from.
_FLATTERED = 100


class Trials:
    """Ordered rows of two groups or more, ready to vote on each other."""

    def __init__(self, rows: Rows, seed: int, threads: int) -> None:
        self.rows, self._threads = rows, threads
        self._folds = folds(rows, generator(seed, "trials"))
        self._others: dict[int, Rows] = {}
        self._by_fold = rows.unit_sizes.max() > LARGEST_GROUP
        absent = np.bincount(self._folds) if self._by_fold else rows.unit_sizes
        #: The fewest samples that are left to vote on any one.
        self.voters = len(rows) - int(absent.max())

    def hits(self, space: Spec, rules: Sequence[Rule], asked: np.ndarray) -> np.ndarray:
        """Whether each rule gives each of the rows numbered `asked` its own label: (rules, asked)."""
        rows = self.rows
        flatters = space.metric == "within-class" and len(rows.unit_sizes) < _FLATTERED * rows.values.shape[1]
        if not (self._by_fold or flatters):
            return self._hits(rows, space, rules, asked)
        hits = np.empty((len(rules), len(asked)), bool)
        for fold in np.unique(self._folds[asked]):
            if fold not in self._others:
                self._others[fold] = rows.part(self._folds != fold)
            inside = self._folds[asked] == fold
            hits[:, inside] = self._hits(self._others[fold], space, rules, asked[inside])
        return hits

    def _hits(self, measured: Rows, space: Spec, rules: Sequence[Rule], asked: np.ndarray) -> np.ndarray:
        """The transform comes from the `measured` rows."""
        rows, transform = self.rows, measured.statistics.transform(space)
        voters = measured if self._by_fold else rows
        classifier = Classifier(voters.values, voters.labels, rows.label_count, space, transform)
        leaving_out = None if self._by_fold else (rows.units[asked], rows.units)
        queries, labels = transform.apply(rows.values[asked]), rows.labels[asked]
        return (
            classifier.electorate.hear(queries, labels, rules, self._threads, leaving_out).winners == labels
        )

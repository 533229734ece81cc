"""Leave-one-out trials: which samples a setting gets right when their own group has no say."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from knnbatch.model.rows import Rows
from knnbatch.model.spec import Spec
from knnbatch.model.splits import folds, generator

#: To leave a group out, a search goes that much deeper. Larger groups are left out fold by fold.
LARGEST_GROUP = 256
#: With fewer groups than this for each feature, a within-class covariance flatters the rows it came from.
_FLATTERED = 100


class Trials:
    """Ordered rows of two groups or more, ready to vote on each other."""

    def __init__(self, rows: Rows, seed: int, threads: int) -> None:
        self.rows, self._seed, self._threads = rows, seed, threads
        self._others: dict[int, Rows] = {}
        self._by_fold = rows.unit_sizes.max() > LARGEST_GROUP
        absent = np.bincount(self.folds) if self._by_fold else rows.unit_sizes
        #: The fewest samples that are left to vote on any one.
        self.voters = len(rows) - int(absent.max())

    @cached_property
    def folds(self) -> np.ndarray:
        return folds(self.rows, generator(self._seed, "trials"))

    def hits(self, specs: Sequence[Spec], asked: np.ndarray) -> np.ndarray:
        """Whether settings of one space give the rows numbered `asked` their own labels: (specs, asked)."""
        rows = self.rows
        is_few = len(rows.unit_sizes) < _FLATTERED * rows.values.shape[1]
        if not (self._by_fold or (specs[0].metric == "within-class" and is_few)):
            return self._hits(rows, specs, asked)
        hits = np.empty((len(specs), len(asked)), bool)
        for fold in np.unique(self.folds[asked]):
            inside = self.folds[asked] == fold
            hits[:, inside] = self._hits(self._without(fold), specs, asked[inside])
        return hits

    def _without(self, fold: int) -> Rows:
        """Small parts are kept, because their statistics serve every space."""
        part = self._others.get(fold) or self.rows.part(self.folds != fold)
        if part.values.size < 1 << 20:
            self._others[fold] = part
        return part

    def _hits(self, measured: Rows, specs: Sequence[Spec], asked: np.ndarray) -> np.ndarray:
        """The transform comes from the `measured` rows. A row with no distance has no vote, and is a miss."""
        space, transform = specs[0], measured.statistics.transform(specs[0])
        voters = measured if self._by_fold else self.rows
        has_vote = voters.usable(space, transform)
        is_heard = self.rows.part(asked).usable(space, transform)
        hits, asked = np.zeros((len(specs), len(asked)), bool), asked[is_heard]
        if has_vote.any():
            labels, units = self.rows.labels[asked], self.rows.units
            hearings = (
                voters.part(has_vote)
                .classifier(space, transform)
                .electorate.hear(
                    transform.apply(self.rows.values[asked]),
                    labels,
                    [spec.rule for spec in specs],
                    self._threads,
                    None if self._by_fold else (units[asked], units[has_vote]),
                )
            )
            hits[:, is_heard] = hearings.winners == labels
        return hits

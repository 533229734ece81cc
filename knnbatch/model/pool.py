"""The sample of training rows from which the limits of the familiar are learned."""

from dataclasses import replace

import numpy as np

from knnbatch.model.rows import Rows
from knnbatch.model.splits import folds, generator, sample

_CELLS, _LEAST_ROWS, _MOST_ROWS = 320_000, 2000, 20_000
#: Fewer groups than this may well be one label each, and would make everything look familiar.
_FEWEST_GROUPS = 10
#: So many rows of one group tell as much as one more group would.
_ROWS_PER_GROUP = 20
#: A limit learned from n samples is widened by this many n-ths.
_HUMILITY = 10


class Pool:
    """Drawn evenly from the labels of ordered rows, so that the limits hold for any mix of labels."""

    def __init__(self, rows: Rows) -> None:
        random = generator(0, "pool")
        size = int(np.clip(_CELLS // rows.values.shape[1], _LEAST_ROWS, _MOST_ROWS))
        self.rows = rows.part(sample(rows, size, random, evenly=True))
        if len(self.rows.unit_sizes) < _FEWEST_GROUPS:
            self.rows = replace(self.rows, groups=None)
        fold_of = folds(self.rows, random)
        #: A mask for each fold. Measured against the other folds, its rows stand for rows yet to come.
        self.parts = [fold_of == fold for fold in np.unique(fold_of)] if len(self.rows) > 1 else []
        #: About how many independent samples there are.
        self.evidence = max(len(self.rows.unit_sizes), len(self.rows) // _ROWS_PER_GROUP)

    def widened(self, margin: float) -> float:
        return margin + _HUMILITY / self.evidence

    @staticmethod
    def usual(measures: np.ndarray) -> float:
        """What 99 in 100 stay within. The largest never counts, since it may be a slip."""
        return float(np.quantile(measures, 0.99, method="lower"))

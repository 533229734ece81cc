"""Labeled rows as arrays, and the one order in which all statistics see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knnbatch.errors import KnnbatchError
from knnbatch.model.classifier import Classifier
from knnbatch.model.ordering import sorting_order
from knnbatch.model.spec import Spec
from knnbatch.model.statistics import Statistics


class UnusableRow(KnnbatchError):
    """A training row that has no distance to others. `row` counts from 0, in the order given."""

    def __init__(self, row: int, reason: str) -> None:
        super().__init__(row, reason)
        self.row, self.reason = row, reason

    def __str__(self) -> str:
        return f"Training row {self.row + 1}: {self.reason}. Correct or exclude it, or choose another metric."


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows, in any order."""

    values: np.ndarray  #: (samples, features), raw.
    labels: np.ndarray  #: Numbered from 0 in the order of their names.
    label_count: int
    groups: np.ndarray | None = None  #: Numbered from 0, whatever the row order. None: each row is alone.
    in_order: bool = False  #: Whether they are sorted by label, values and group already.

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def order(self) -> np.ndarray:
        """The row numbers, by label, values and group."""
        if self.in_order:
            return np.arange(len(self))
        return sorting_order([self.labels, *self.values.T, *([] if self.groups is None else [self.groups])])

    @property
    def ordered(self) -> "Rows":
        """The same rows by label, values and group. Whatever is drawn at random is drawn from these."""
        return self if self.in_order else self._sorted

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics(self.ordered.values, self.ordered.labels, in_order=True)

    @cached_property
    def label_sizes(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.label_count)

    @cached_property
    def units(self) -> np.ndarray:
        """Each row's group, numbered without gaps. Without groups, each row is a group of its own."""
        if self.groups is None:
            return np.arange(len(self))
        return (np.cumsum(np.bincount(self.groups) > 0) - 1)[self.groups]

    @cached_property
    def unit_sizes(self) -> np.ndarray:
        return np.bincount(self.units)

    def part(self, which: np.ndarray) -> "Rows":
        """The rows under a mask, or with these ascending numbers."""
        return self._taken(np.flatnonzero(which) if which.dtype == bool else which, self.in_order)

    def classifier(self, spec: Spec) -> Classifier:
        """Fit settings to these rows."""
        return Classifier(self.values, self.labels, self.label_count, spec, self.statistics.transform(spec))

    @cached_property
    def _sorted(self) -> "Rows":
        return self._taken(self.order, True)

    def _taken(self, numbers: np.ndarray, in_order: bool) -> "Rows":
        groups = None if self.groups is None else self.groups[numbers]
        return Rows(self.values.take(numbers, 0), self.labels[numbers], self.label_count, groups, in_order)

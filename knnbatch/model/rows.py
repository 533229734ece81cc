"""Labeled rows as arrays, and the one order in which all statistics see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knnbatch.errors import KnnbatchError
from knnbatch.model.classifier import Classifier
from knnbatch.model.ordering import sorted_values, sorting_order
from knnbatch.model.spec import Spec
from knnbatch.model.statistics import LARGEST_VALUE, Statistics
from knnbatch.model.transform import Transform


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
        return sorting_order(self.values, self.labels, self.groups)

    @property
    def ordered(self) -> "Rows":
        """The same rows by label, values and group. Whatever is drawn at random is drawn from these."""
        return self if self.in_order else self._sorted

    @cached_property
    def statistics(self) -> Statistics:
        values = self.ordered.values
        if not max(-values.min(), values.max()) <= LARGEST_VALUE:
            faulty = ~(abs(values) <= LARGEST_VALUE).all(axis=1)
            raise UnusableRow(
                int(self.order[faulty.argmax()]), "a value is NaN, infinite or too large for a variance"
            )
        return Statistics(values, self.labels, in_order=True) if self.in_order else self._sorted.statistics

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
        numbers = np.flatnonzero(which) if which.dtype == bool else which
        return self if len(numbers) == len(self) else self._taken(numbers, self.in_order)

    def classifier(self, spec: Spec, transform: Transform | None = None) -> Classifier:
        """Fit settings to these rows. The transform comes from them too, unless one is given."""
        transform = transform or self.statistics.transform(spec)
        return Classifier(self.values, self.labels, self.label_count, spec, transform)

    def fault(self, spec: Spec) -> UnusableRow | None:
        """A row that has no distance under these settings, if there is one: the same row in any order."""
        faults = spec.distance.faults(self.statistics.transform(spec).apply(self.ordered.values))
        for reason, faulty in faults.items():
            return UnusableRow(int(self.order[faulty.argmax()]), reason)
        return None

    def usable(self, spec: Spec, transform: Transform) -> np.ndarray:
        """A mask of the rows that have a distance. A part's scaling can make a row a zero vector."""
        faults = spec.distance.faults(transform.apply(self.values))
        return ~np.any([np.zeros(len(self), bool), *faults.values()], axis=0)

    @cached_property
    def _sorted(self) -> "Rows":
        return self._taken(self.order, True)

    def _taken(self, numbers: np.ndarray, in_order: bool) -> "Rows":
        groups = None if self.groups is None else self.groups[numbers]
        return Rows(
            sorted_values(self.values, numbers), self.labels[numbers], self.label_count, groups, in_order
        )

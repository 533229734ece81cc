"""The likely cause of a file that is mostly unfamiliar: another unit, or swapped columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from knnbatch.model.repairs import POWERS_OF_TEN, Change, Repair, repairs

#: Each round tries the repairs on this many rows, and keeps so many of them.
_ROUNDS = ((3, 200), (24, 24))
_FINAL_ROWS = 200
#: The most repairs to try, times the number of features.
_EFFORT = 300_000
#: A repair must make this share of the rows familiar.
_FITS = 0.75
#: The right repair lands in the midst of the training data, where rows stay familiar if nudged by these.
_NUDGES = (0.5, 0.75, 1 / 0.75, 2.0)
_FOR_MIDST = 0.4
_MOST_NUDGED, _NUDGED_ROWS = 8, 24
#: What counts against a repair: a second factor, and one that is not between the common metric units.
_SECOND, _ODD = 0.05, 0.025

Judge = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Cause:
    text: str  #: A clause for the user.
    factors: dict[str, float]  #: What to multiply features by. Empty for a swap.


def likely_cause(values: np.ndarray, features: Sequence[str], is_unfamiliar: Judge) -> Cause | None:
    """The mistake whose repair best fits the unfamiliar ones among these raw rows, if one does."""
    values = np.unique(values[is_unfamiliar(values)], axis=0)
    if not len(values):
        return None
    open_repairs = list(dict.fromkeys(islice(repairs(features), _EFFORT // len(features))))
    for rows, most in _ROUNDS:
        fits = _fits([repair.apply(_spread(values, rows)) for repair in open_repairs], is_unfamiliar)
        best = np.sort(np.argsort(-fits, kind="stable")[:most])
        open_repairs = [open_repairs[at] for at in best if fits[at] > 0]
        if not open_repairs:
            return None
    merits = [_merit(repair, _spread(values, _FINAL_ROWS), is_unfamiliar) for repair in open_repairs]
    return _cause(open_repairs[int(np.argmax(merits))], features) if max(merits) > 0 else None


def _spread(values: np.ndarray, rows: int) -> np.ndarray:
    """So many of the sorted rows, at even steps."""
    rows = min(rows, len(values))
    return values[(2 * np.arange(rows) + 1) * len(values) // (2 * rows)]


def _fits(versions: list[np.ndarray], is_unfamiliar: Judge) -> np.ndarray:
    """The familiar share of each version of some rows."""
    return 1 - is_unfamiliar(np.concatenate(versions)).reshape(len(versions), -1).mean(axis=1)


def _merit(repair: Repair, values: np.ndarray, is_unfamiliar: Judge) -> float:
    mended = repair.apply(values)
    fit = _fits([mended], is_unfamiliar)[0]
    if fit < _FITS:
        return 0.0
    touched = [*repair.swap, *(at for change in repair.changes for at in change.features)]
    features = range(values.shape[1]) if values.shape[1] <= _MOST_NUDGED else touched[:_MOST_NUDGED]
    nudges = [Repair((Change((at,), nudge, ""),)) for at in features for nudge in _NUDGES]
    nudged = [nudge.apply(_spread(mended, _NUDGED_ROWS)) for nudge in nudges]
    against = _SECOND * (len(repair.changes) > 1)
    against += sum(_ODD for change in repair.changes if not (change.units and change.factor in POWERS_OF_TEN))
    return float(fit + _FOR_MIDST * _fits(nudged, is_unfamiliar).mean() - against)


def _cause(repair: Repair, features: Sequence[str]) -> Cause:
    if repair.swap:
        return Cause(f"{_listed(repair.swap, features)} look swapped", {})
    clauses = [
        f"{_listed(change.features, features)} {'' if number else 'would fit '}"
        f"if multiplied by {change.factor:.4g}" + (f" ({change.units}?)" if change.units else "")
        for number, change in enumerate(repair.changes)
    ]
    factors = {features[at]: float(change.factor) for change in repair.changes for at in change.features}
    return Cause(", and ".join(clauses), factors)


def _listed(numbers: Sequence[int], features: Sequence[str]) -> str:
    *others, last = (features[at] for at in numbers)
    if len(others) > 5:
        return f"{', '.join(others[:3])} and {len(others) - 2} more features"
    return f"{', '.join(others)} and {last}" if others else last

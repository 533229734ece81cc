"""The mistakes that make a whole file strange, each as the repair that would undo it."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product, zip_longest
from typing import NamedTuple

import numpy as np


def _both_ways(*units: tuple[float, str, str]) -> dict[float, str]:
    """The factor that mends one unit given for another, and the other way round."""
    return {
        factor: f"{given} for {wanted}"
        for size, large, small in units
        for factor, given, wanted in ((size, large, small), (1 / size, small, large))
    }


#: The commonest first.
_LENGTHS = _both_ways(
    (10, "cm", "mm"), (2.54, "inches", "cm"), (25.4, "inches", "mm"), (100, "m", "cm"), (1000, "m", "mm")
)
_WEIGHTS = _both_ways(
    (1000, "kg", "g"), (453.59237, "pounds", "g"), (28.349523125, "ounces", "g"), (0.45359237, "pounds", "kg")
)
#: Where a name does not say what is measured, a power of ten may be any of several units.
POWERS_OF_TEN = dict.fromkeys((10, 0.1, 1000, 0.001), "")
_ANY = _LENGTHS | _WEIGHTS | POWERS_OF_TEN

_UNIT = re.compile(r"(?<![a-z])(mm|cm|kg|g)(?![a-z])", re.IGNORECASE)
_IS_WEIGHT = re.compile(r"(?<![a-z])(k?g|lbs?|oz|wg?t)(?![a-z])|weight|mass", re.IGNORECASE)
_IS_LENGTH = re.compile(
    r"(?<![a-z])([cm]m|len)(?![a-z])|length|height|width|girth|diameter|inch", re.IGNORECASE
)
#: With up to this many features, every subset of them is tried in another unit.
_FEW = 6


class Change(NamedTuple):
    """One factor for some features, by their numbers."""

    features: tuple[int, ...]
    factor: float
    units: str  #: Such as "mm for cm", or empty.


class Repair(NamedTuple):
    changes: tuple[Change, ...] = ()
    swap: tuple[int, ...] = ()

    def apply(self, values: np.ndarray) -> np.ndarray:
        mended = values.copy()
        mended[:, self.swap] = values[:, self.swap[::-1]]
        with np.errstate(over="ignore"):
            for change in self.changes:
                mended[:, change.features] *= change.factor
        return mended


def repairs(names: Sequence[str]) -> Iterator[Repair]:
    """The likeliest first. A name that tells a length from a weight narrows down the units to try."""
    every = tuple(range(len(names)))
    weights = tuple(at for at in every if _IS_WEIGHT.search(names[at]))
    lengths = tuple(at for at in every if _IS_LENGTH.search(names[at]) and at not in weights)
    stated = [found[1].lower() if (found := _UNIT.search(name)) else "" for name in names]

    def changes(features: tuple[int, ...], units: dict[float, str], anyhow: dict[float, str]) -> list[Change]:
        """To the units that the names state, if they do, and by the factors in `anyhow`."""
        wanted = {stated[at] for at in features} - {""}
        fitting = {factor: text for factor, text in units.items() if text and wanted <= {text.split()[-1]}}
        return [Change(features, *unit) for unit in (anyhow | fitting).items()]

    def units_of(features: tuple[int, ...]) -> dict[float, str]:
        if any(at in weights for at in features):
            return _WEIGHTS if all(at in weights for at in features) else {}
        return _LENGTHS if all(at in lengths for at in features) else _ANY

    def scaled(sets: Sequence[tuple[int, ...]]) -> Iterator[Repair]:
        """Each set with its commonest unit, then each with its next."""
        lists = (changes(features, units_of(features), POWERS_OF_TEN) for features in sets if features)
        return (Repair((change,)) for rank in zip_longest(*lists) for change in rank if change)

    def rest(features: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(at for at in every if at not in features)

    yield from scaled(list(dict.fromkeys([lengths, weights, every])))
    yield from (Repair(swap=(at, at + 1)) for at in every[:-1])
    yield from scaled([(at,) for at in every])
    for heavy in (
        [weights] if weights else [(at,) for at in every if at not in lengths and len(every) <= 2 * _FEW]
    ):
        for long in filter(None, dict.fromkeys([lengths, rest(heavy)])):
            yield from scaled([long])
            yield from map(Repair, product(changes(long, _LENGTHS, {}), changes(heavy, _WEIGHTS, {})))
    if len(every) <= _FEW:
        yield from scaled([some for size in every[2:] for some in combinations(every, size)])
    else:  # Like measurements stand side by side.
        yield from scaled([every[at : at + size] for size in (2, 3) for at in every[: 1 - size]])
    yield from (Repair(swap=(at, at + apart)) for apart in every[2:] for at in every[:-apart])

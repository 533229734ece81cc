"""What a sample of a file shows about the way its columns write numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.names import shown
from knnbatch.reading.numbers import Notation, Role, readings, split_typed
from knnbatch.reading.units import unit_named

SAY_DECIMAL = "Say which with --decimal point or --decimal comma (decimal under [reading] in knnbatch.toml)."


@dataclass(frozen=True)
class Evidence:
    """One column's cells. Dictionaries are keyed by the mark, a point or a comma."""

    decimals: dict[str, int]  # how many cells can only have this decimal mark
    twofold: dict[str, tuple[str, float]]  # the least cell such as 1,250, and its value as a decimal
    largest: float  # among the cells that have one reading
    unit: str | None


def unit_in_cells(column: pa.Array) -> str | None:
    """The unit that is typed beside most of a column's numbers."""
    typed, text = split_typed(column)
    if text is None or arrays.ends_in_digit(text).sum() * 2 >= len(text):
        return None
    numeric = text.filter(arrays.arrow(arrays.matching(text, r"^\s*[+-]?[.,]?\d")))
    endings = pc.value_counts(pc.replace_substring_regex(numeric, r"^[\d\s\pZ.,'+-]+", "")).to_pylist()
    units: Counter[str | None] = Counter({None: 0 if typed is None else int(np.isfinite(typed).sum())})
    for ending in endings:
        units[unit_named(ending["values"])] += ending["counts"]
    unit, count = units.most_common(1)[0]
    return unit if count * 2 > units.total() else None


def evidence(column: pa.Array, unit: str | None) -> Evidence:
    typed, text = split_typed(column)
    found = readings(arrays.texts([]) if text is None else text.unique(), unit)
    twofold = found.twofold
    decimals, least = {}, {}
    for mark, own, other in ((".", found.point, found.comma), (",", found.comma, found.point)):
        inner = arrays.matching(found.text, r"[.,]\d")
        decimals[mark] = int((~np.isnan(own) & np.isnan(other) & inner).sum())
        places = np.flatnonzero(twofold & arrays.flags(pc.match_substring(found.text, mark)))
        if len(places):
            place = int(places[np.abs(own[places]).argmin()])
            least[mark] = (found.text[place].as_py(), abs(float(own[place])))
    sure = np.abs(
        np.concatenate([found.point[~twofold], found.comma[~twofold], [] if typed is None else typed])
    )
    return Evidence(decimals, least, float(sure[np.isfinite(sure)].max(initial=0)), unit)


def notations(
    names: Sequence[str], columns: Sequence[Evidence], decimal: str | None, separator: str | None
) -> list[Notation]:
    """The notation of each column, from its own cells or else from the other columns'."""
    if decimal:
        roles: tuple[Role, Role] = (
            ("decimal", "thousands") if decimal == "point" else ("thousands", "decimal")
        )
        return [Notation(*roles, strict=True, unit=column.unit) for column in columns]
    everywhere = {mark: sum(column.decimals[mark] for column in columns) for mark in ".,"}
    found = []
    for name, column in zip(names, columns, strict=True):
        decimals = column.decimals if any(column.decimals.values()) else everywhere
        role = {mark: _role(mark, column, decimals, separator) for mark in ".,"}
        for mark, (text, value) in column.twofold.items():
            if role[mark] == "unknown":
                raise KnnbatchError(
                    f"In the column {shown(name)}, {shown(text)} can be {value:g} or {value * 1000:g}, "
                    f"and the other cells do not settle it. {SAY_DECIMAL}"
                )
        found.append(Notation(role["."], role[","], unit=column.unit))
    return found


def _role(mark: str, column: Evidence, decimals: dict[str, int], separator: str | None) -> Role:
    own, other = decimals[mark], decimals["," if mark == "." else "."]
    if own:
        return "decimal" if own >= other else "unknown"
    # 1,250 is a thousand only among values that are nearer to 1250 than to 1.25, by ratio.
    among_large = mark in column.twofold and column.largest > column.twofold[mark][1] * 1000**0.5
    if other:
        return "thousands" if among_large or mark not in column.twofold else "unknown"
    # Files with semicolons come from where a point marks thousands; files with commas do not.
    if mark == "." and separator != ";" and (separator == "," or not among_large):
        return "decimal"
    return "unknown"

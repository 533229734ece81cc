"""A feature's column: its unit, its notation, and which of its cells can be used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.grid import Grid
from knnbatch.reading.mapping import Place
from knnbatch.reading.names import Names, listed, shown, unit_of
from knnbatch.reading.notation import SAY_DECIMAL, evidence, notations, unit_in_cells
from knnbatch.reading.numbers import Notation, readings, to_floats
from knnbatch.reading.units import factor_between, unit_named
from knnbatch.reading.wanted import Wanted


@dataclass(frozen=True)
class Measure:
    name: str
    at: int
    notation: Notation
    factor: float
    missing: tuple[str | float, ...]
    least: float | None
    most: float | None

    def read(self, column: pa.Array) -> tuple[np.ndarray, list[tuple[np.ndarray, str]]]:
        """The values in the wanted unit, and the cells that cannot be used, by reason."""
        written = to_floats(column, self.notation)
        values = self._converted(written)
        return values, list(self._faults(column, written, values))

    def _converted(self, values: np.ndarray) -> np.ndarray:
        if self.factor == 1:
            return values
        with np.errstate(over="ignore"):
            # 254 / 10 is the 25.4 that a file in centimeters holds; 254 * 0.1 is not.
            return values / (1 / self.factor) if (1 / self.factor).is_integer() else values * self.factor

    def _faults(
        self, column: pa.Array, written: np.ndarray, values: np.ndarray
    ) -> Iterator[tuple[np.ndarray, str]]:
        setting = f"under [columns.{self.name}] in knnbatch.toml"
        if self.missing:
            codes = arrays.texts([str(code) for code in self.missing])
            numbers = [to_floats(codes, Notation("decimal", "decimal"))]
            yield (
                np.isin(written, numbers) | arrays.among(arrays.trimmed(column), codes),
                f"{self.name} is a code for a missing value (missing {setting})",
            )
        if not (finite := np.isfinite(values)).all():
            for cells, reason in self._unreadable(column.filter(arrays.arrow(~finite))):
                mask = ~finite
                mask[~finite] = cells
                yield mask, f"{self.name} {reason}"
        if self.least is not None:
            yield values < self.least, f"{self.name} is below {self.least:g} (min {setting})"
        if self.most is not None:
            yield values > self.most, f"{self.name} is above {self.most:g} (max {setting})"

    def _unreadable(self, cells: pa.Array) -> Iterator[tuple[np.ndarray, str]]:
        text = arrays.trimmed(cells)
        yield ~arrays.filled(text), "is blank"
        found = readings(text, self.notation.unit)
        if self.notation.strict:
            mark = "point" if self.notation.point == "decimal" else "comma"
            other = found.comma if mark == "point" else found.point
            yield (
                np.isfinite(other),
                f"is not a number with a decimal {mark}, which the decimal setting asks for",
            )
        else:
            yield found.twofold, f"has a mark that can be decimal or for thousands. {SAY_DECIMAL}"
        yield np.ones(len(cells), bool), "is not a finite number"


def measures(
    features: Sequence[Place], grid: Grid, sample: Sequence[pa.Array], wanted: Wanted
) -> tuple[list[Measure], list[str]]:
    """How to read each feature, and notices. A column in another unit is refused without a factor."""
    header, notices, found = grid.header, [], []
    factors = _factors(features, header.names, wanted)
    for feature, factor in zip(features, factors, strict=True):
        title, column = header.names[feature.at], sample[feature.at]
        below = unit_named(header.units[feature.at]) if header.units else None
        stated = unit_in_cells(column) or below or unit_of(title)
        notices += _unit_notices(feature.name, title, stated, factor, wanted.file_name)
        found.append(evidence(column, stated or (None if factor else unit_of(feature.name))))
    names = [feature.name for feature in features]
    styles = notations(names, found, wanted.reading.decimal, grid.separator)
    if commas := [name for name, each in zip(names, found, strict=True) if each.decimals[","]]:
        notices += [] if wanted.reading.decimal else [f"Read decimal commas in {listed(commas)}."]
    columns = map(wanted.column, names)
    return [
        Measure(feature.name, feature.at, style, factor or 1.0, column.missing, column.min, column.max)
        for feature, style, factor, column in zip(features, styles, factors, columns, strict=True)
    ], notices


def _factors(features: Sequence[Place], titles: Sequence[str], wanted: Wanted) -> list[float | None]:
    """Each feature's factor, which a rule may give under the feature's name or the file's."""
    factors: list[float | None] = [None] * len(features)
    if not wanted.factors or not features:
        return factors
    names = Names([feature.name for feature in features] + [titles[feature.at] for feature in features])
    for name, factor in wanted.factors.items():
        places = {place % len(features) for place in names.closest(name)}
        if len(places) != 1:
            raise KnnbatchError(
                f"[[sources]] in knnbatch.toml gives a factor for {shown(name)}, which is not one of the "
                f"features: {listed(feature.name for feature in features)}. Correct the name."
            )
        factors[places.pop()] = factor
    return factors


def _unit_notices(
    name: str, title: str, stated: str | None, factor: float | None, file_name: str
) -> list[str]:
    unit = unit_of(name)
    if unit and stated and unit != stated:
        right = factor_between(stated, unit)
        if factor is None or (right and abs(factor / right - 1) > 0.01):
            rule = (
                f'pattern = "{file_name}" and factors = {{ "{name}" = {right:.12g} }}'
                if right
                else "a factor"
            )
            raise KnnbatchError(
                f"Its column {shown(title)} is in {stated}, but {shown(name)} is in {unit}"
                f"{f', and the factor {factor:g} does not convert it' if factor else ''}. "
                f"Convert the column, or give knnbatch.toml a [[sources]] rule with {rule}."
            )
    if factor is not None:
        return [f"Multiplied {shown(title)} by {factor:g}, as [[sources]] in knnbatch.toml says."]
    if unit == stated:
        return []
    if unit:
        return [f"The column {shown(title)} states no unit; took it as {shown(name)}, in {unit}."]
    return [
        f"The column {shown(title)} is in {stated}; took it as it is for {shown(name)}, which has no unit."
    ]

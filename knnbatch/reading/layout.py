"""The rows of a hand-made table that are not samples: blanks, repeated headers, totals and ragged rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.grid import Cells, Header
from knnbatch.reading.names import name_key, shown, split_unit, stem
from knnbatch.reading.numbers import Notation, to_floats
from knnbatch.reading.units import unit_named

_SUMS = (
    "totals?|sub-?totals?|sums?|summe|gesamt|summa|totalt|totaal|totale|yhteensä|razem|suma|"
    "итого|всего|合计|总计|合計|합계|총계"
)
_AVERAGES = "average|avg|mean|median|mittelwert|moyenne|promedio|среднее|平均|평균"
_CAPTION = r"(?i)^((grand|overall) )?({})( *\(.*\)| (of|for|all) .*| fish| catch)?[ :.]*$"
_TOTAL = _CAPTION.format(_SUMS) + "|. total$"
_AVERAGE = _CAPTION.format(_AVERAGES)


def data_rows(cells: Cells, header: Header, probes: Sequence[int], keys: Sequence[int]) -> Cells:
    """The cells without blank rows and repeats of the header.

    `probes` are the columns that hold numbers, and `keys` those of the label and the id.
    """
    places = _without_number(cells, header, probes)
    if not len(places):
        return cells
    odd = cells.at(places)
    columns = [arrays.trimmed(column) for column in odd.columns]
    filled = np.array([arrays.filled(column) for column in columns])
    unwanted = filled.sum(axis=0) == 0
    if odd.overflow is not None:
        unwanted &= ~odd.overflow
    stems = {stem(name) for name in header.names if name}
    if not any(name[-1:].isdigit() for name in header.names):
        columns = [arrays.without(column, arrays.ends_in_digit(column)) for column in columns]
    named = np.array([arrays.where_distinct(column, lambda cell: stem(cell) in stems) for column in columns])
    heads_table = named[list(keys)].any(axis=0) & filled[list(probes)].all(axis=0) & bool(probes)
    is_header = heads_table | (named.sum(axis=0) >= max(min(2, len(stems)), len(stems) / 2))
    has_unit = np.any([arrays.where_distinct(columns[at], unit_named) for at in probes], axis=0)
    for place in np.flatnonzero(is_header | has_unit).tolist():
        row = [cell.strip(arrays.PADDING) for cell in _texts(odd, place)]
        unwanted[place] = _repeats_units(row, header, probes) or (
            is_header[place] and _repeats_names(row, header)
        )
    if not unwanted.any():
        return cells
    return cells.at(np.delete(np.arange(len(cells)), places[unwanted]))


def _texts(cells: Cells, place: int) -> list[str]:
    return [arrays.as_text(column[place : place + 1])[0].as_py() or "" for column in cells.columns]


def _without_number(cells: Cells, header: Header, probes: Sequence[int]) -> np.ndarray:
    """The places of the rows in which no probe begins like a number, other than its column's name."""
    places = np.arange(len(cells))
    for at in probes:
        for prepare in (arrays.as_text, arrays.trimmed):
            column = cells.columns[at]
            text = prepare(column if len(places) == len(cells) else column.take(arrays.arrow(places)))
            numeric = arrays.edge(text) - np.uint8(ord("+")) <= ord("9") - ord("+")
            if header.names[at][:1] <= "9":
                numeric &= ~arrays.among(arrays.trimmed(text), arrays.texts([header.names[at]]))
            places = places[~numeric]
            if not len(places):
                return places
    return places


def _repeats_names(row: list[str], header: Header) -> bool:
    pairs = list(zip(row, header.names, strict=True))
    if all(name_key(cell) == name_key(name) or split_unit(cell) == split_unit(name) for cell, name in pairs):
        return True
    raise KnnbatchError(
        f"A second header, {shown(', '.join(row))}, has other columns, another order or other units than "
        "the first. Save each table as a file of its own."
    )


def _repeats_units(row: list[str], header: Header, probes: Sequence[int]) -> bool:
    units = [(unit_named(row[at]), at) for at in probes if row[at]]
    if not header.units or not units or not all(unit for unit, _ in units):
        return False
    if any(unit != unit_named(header.units[at]) for unit, at in units):
        raise KnnbatchError(
            f"A second row of units, {shown(', '.join(row))}, differs from the first. "
            "Save each table as a file of its own."
        )
    return True


def _says(pattern: str, column: pa.Array) -> np.ndarray:
    text = arrays.as_text(column)
    found = ~arrays.ends_in_digit(text)
    if found.any():
        distinct = (text if found.all() else text.filter(arrays.arrow(found))).dictionary_encode()
        totals = np.append(arrays.matching(arrays.trimmed(distinct.dictionary), pattern), False)
        found[found.copy()] = (
            totals[arrays.numbers_of(distinct.indices, np.int32, -1)] if totals.any() else False
        )
    return found


@dataclass(frozen=True)
class Layout:
    """What a sample shows about the shape of a file's rows."""

    header: Header
    separator: str | None
    features: tuple[int, ...]
    keys: tuple[int, ...]  # the label and the id
    captions: tuple[tuple[int, str], ...]  # columns, and the words such as Total that are no values there
    usual_width: int
    least_width: int  # a shorter row lacks a number, and its other values may have moved left

    @classmethod
    def of(
        cls,
        header: Header,
        separator: str | None,
        features: Sequence[int],
        keys: Sequence[int],
        sample: Sequence[pa.Array],
        widths: np.ndarray,
    ) -> "Layout":
        others = sorted(set(range(len(sample))) - set(features))
        captions = []
        for at in sorted({*keys, *others[:3]}):
            # Each group may have its total, but an Average that recurs is a grade like Good and Poor.
            most = {_TOTAL: max(2, len(widths) // 4), _AVERAGE: 2}
            if rare := [words for words in most if _says(words, sample[at]).sum() <= most[words]]:
                captions.append((at, "|".join(rare)))
        least = max([*features, *keys]) + 1
        for at in range(len(sample) - 1, least - 1, -1):
            numbers = np.isfinite(to_floats(sample[at], Notation("decimal", "decimal"))).sum()
            if numbers * 2 > arrays.filled(arrays.trimmed(sample[at])).sum():
                least = at + 1
                break
        usual = int(np.bincount(widths, minlength=1).argmax())
        return cls(header, separator, tuple(features), tuple(keys), tuple(captions), usual, least)

    def faults(self, cells: Cells) -> Iterator[tuple[np.ndarray, int | None, str | pa.StringArray]]:
        """The rows that are no samples, each kind with the column that shows it and the reason."""
        for at, pattern in self.captions:
            if (totals := self._totals(cells, at, pattern)).any():
                yield totals, at, "the row is a total or an average, not a sample"
        if cells.widths is not None and (ragged := self._ragged(cells, cells.widths)).any():
            count = arrays.arrow(cells.widths).cast(pa.string())
            start = arrays.word(f"the header has {len(self.header.names)} fields, but the row has")
            yield ragged, None, pc.binary_join_element_wise(start, count, arrays.word(" "))

    def _totals(self, cells: Cells, at: int, pattern: str) -> np.ndarray:
        found = _says(pattern, cells.columns[at])
        if at not in self.keys and found.any():
            # Among other words, Total is more likely a kind of length than a caption.
            rows = cells.at(np.flatnonzero(found))
            alone = np.ones(len(rows), bool)
            for other in set(range(len(rows.columns))) - {at, *self.features}:
                text = arrays.trimmed(rows.columns[other])
                alone &= ~(
                    arrays.filled(text) if other in self.keys else arrays.matching(text, r"\pL|\d[-/]\d")
                )
            found[found.copy()] = alone
        return found

    def _ragged(self, cells: Cells, widths: np.ndarray) -> np.ndarray:
        assert cells.overflow is not None
        ragged = cells.overflow | (widths < self.least_width)
        long = np.flatnonzero(~ragged & (widths > max(self.usual_width, len(cells.columns))))
        if len(long):
            # Blank fields at the end are harmless unless a doubled separator, or a comma in a number,
            # can have pushed the values to the right.
            columns = [arrays.trimmed(column) for column in cells.at(long).columns]
            for at in range(max([*self.features, *self.keys]) + 1):
                ragged[long] |= ~arrays.filled(columns[at]) & bool(self.header.names[at])
                if self.separator == "," and at + 1 < len(columns):
                    whole = arrays.matching(columns[at], r"^[-+]?\d+$")
                    ragged[long] |= whole & arrays.matching(columns[at + 1], r"^(\d+|\d{3}\.\d*)$")
        return ragged

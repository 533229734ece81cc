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
    "totals?|sub-?totals?|sums?|average|avg|mean|median|summe|gesamt|mittelwert|summa|totalt|totaal|totale|"
    "yhteensä|razem|suma|moyenne|promedio|итого|всего|合计|总计|合計|平均|합계|총계|평균"
)
_TOTAL = rf"(?i)^((grand|overall) )?({_SUMS})( *\(.*\)| (of|for|all) .*| fish| catch)?[ :.]*$|. total$"


def data_rows(cells: Cells, header: Header, probes: Sequence[int]) -> Cells:
    """The cells without blank rows and repeats of the header. `probes` are columns of numbers."""
    places = _without_number(cells, header, probes)
    if not len(places):
        return cells
    odd = cells.at(places)
    columns = [arrays.trimmed(column) for column in odd.columns]
    blank = ~np.any([arrays.filled(column) for column in columns], axis=0)
    unwanted = blank if odd.overflow is None else blank & ~odd.overflow
    stems = {stem(name) for name in header.names if name}
    named = np.sum(
        [arrays.where_distinct(each, lambda cell: stem(cell) in stems) for each in columns], axis=0
    )
    units = np.sum([arrays.where_distinct(columns[at], unit_named) for at in probes], axis=0)
    is_header = named >= min(2, len(stems))
    for place in np.flatnonzero(is_header | (units > 0)).tolist():
        row = [column[place].as_py() or "" for column in columns]
        unwanted[place] = (
            _repeats_names(row, header) if is_header[place] else _repeats_units(row, header, probes)
        )
    if not unwanted.any():
        return cells
    return cells.at(np.delete(np.arange(len(cells)), places[unwanted]))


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
    stems = {stem(name) for name in header.names if name}
    if len({stem(cell) for cell in row} & stems) * 2 < len(stems):
        return False
    raise KnnbatchError(
        f"A second header, {shown(', '.join(row))}, has other columns, another order or other units than "
        "the first. Save each table as a file of its own."
    )


def _repeats_units(row: list[str], header: Header, probes: Sequence[int]) -> bool:
    units = [(unit_named(row[at]), at) for at in probes if row[at]]
    if not header.units or not all(unit for unit, _ in units):
        return False
    if any(unit != unit_named(header.units[at]) for unit, at in units):
        raise KnnbatchError(
            f"A second row of units, {shown(', '.join(row))}, differs from the first. "
            "Save each table as a file of its own."
        )
    return True


def _says_total(column: pa.Array) -> np.ndarray:
    text = arrays.as_text(column)
    found = arrays.edge(text, last=True) - np.uint8(ord("0")) > 9
    if found.any():
        distinct = (text if found.all() else text.filter(arrays.arrow(found))).dictionary_encode()
        totals = np.append(arrays.matching(arrays.trimmed(distinct.dictionary), _TOTAL), False)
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
    captions: tuple[int, ...]  # the columns in which a word such as Total is not an ordinary value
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
        counts = {at: int(_says_total(sample[at]).sum()) for at in sorted({*keys, *others[:3]})}
        captions = [at for at, count in counts.items() if count < 3 or count * 4 < len(widths)]
        least = max([*features, *keys]) + 1
        for at in range(len(sample) - 1, least - 1, -1):
            numbers = np.isfinite(to_floats(sample[at], Notation("decimal", "decimal"))).sum()
            if numbers * 2 > arrays.filled(arrays.trimmed(sample[at])).sum():
                least = at + 1
                break
        usual = int(np.bincount(widths).argmax())
        return cls(header, separator, tuple(features), tuple(keys), tuple(captions), usual, least)

    def faults(self, cells: Cells) -> Iterator[tuple[np.ndarray, int | None, str | pa.StringArray]]:
        """The rows that are no samples, each kind with the column that shows it and the reason."""
        for at in self.captions:
            if (totals := self._totals(cells, at)).any():
                yield totals, at, "the row is a total or an average, not a sample"
        if cells.widths is not None and (ragged := self._ragged(cells, cells.widths)).any():
            count = arrays.arrow(cells.widths).cast(pa.string())
            words = ("the row has", f"fields where the header has {len(self.header.names)}", " ")
            before, after, space = map(arrays.word, words)
            yield ragged, None, pc.binary_join_element_wise(before, count, after, space)

    def _totals(self, cells: Cells, at: int) -> np.ndarray:
        found = _says_total(cells.columns[at])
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

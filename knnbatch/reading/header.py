"""Finding the header among the first rows of a sheet or a text file."""

import re
from collections import Counter
from functools import cached_property
from itertools import zip_longest

from knnbatch.errors import KnnbatchError
from knnbatch.reading import limits
from knnbatch.reading.arrays import PADDING
from knnbatch.reading.grid import Header
from knnbatch.reading.names import cleaned, name_key, shown
from knnbatch.reading.units import unit_named
from knnbatch.reading.wanted import Wanted

HEAD_ROWS = limits.TITLE_ROWS + 30
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+|[a-zA-Z%]{1,3})?")
_RULE = re.compile(r"[-=_:+ ]*")  # a line drawn under the names
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")

Row = list[str]


def check_width(width: int) -> None:
    if width > limits.COLUMNS:
        raise KnnbatchError(
            f"It has more than {limits.COLUMNS:,} columns, which is the limit. "
            "Check that each sample is a row, and leave out the columns that are not needed."
        )


def has_number(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _words(row: Row) -> list[str]:
    return [cell for cell in row if cell and not _NUMBER.fullmatch(cell)]


def _shape(row: Row) -> str:
    return "".join("9" if _NUMBER.fullmatch(cell) else "a" if cell else " " for cell in row).rstrip()


class Head:
    """The first rows. The header is the one with the most of the wanted names."""

    def __init__(self, rows: list[Row], wanted: Wanted) -> None:
        self._rows = [[cell.strip(PADDING) for cell in row] for row in rows]
        self._wanted = wanted
        for row in self._rows:
            # Some programs write the header as a comment.
            if row and row[0].startswith("#") and not wanted.meant_by(row[0]) and wanted.meant_by(row[0][1:]):
                row[0] = row[0][1:]
        self._filled = [place for place, row in enumerate(self._rows) if any(row)]
        self.is_named_by_user = wanted.reading.columns is not None

    def _score(self, row: Row) -> int:
        return len({self._wanted.meant_by(cell) for cell in row if 0 < len(cell) < 200} - {None})

    @cached_property
    def _place(self) -> int:
        places = [place for place in self._filled if place <= limits.TITLE_ROWS]
        if self.is_named_by_user or not places:
            return -1
        # Later rows of numbers are passed over: in a wide file they would take seconds to look through.
        worded = places[:8] + [at for at in places[8:] if _shape(self._rows[at][:20]).count("9") < 10]
        scores = {place: self._score(self._rows[place]) for place in worded}
        if not (best := max(scores.values())):
            return max(places[:8], key=lambda place: (sum(map(bool, self._rows[place])), -place))
        found = [place for place in worded if scores[place] == best]
        found = [at for at, later in zip_longest(found, found[1:]) if not self._is_detail(at, later)]
        keys = {place: set(map(name_key, _words(self._rows[place]))) for place in found}
        fullest = max(keys.values(), key=len)
        # `Species: Perch` above the table is a detail; a header with fewer columns is an earlier header.
        return next(at for at, own in keys.items() if own <= fullest and len(own) >= min(2, len(fullest)))

    def _is_detail(self, place: int, later: int | None) -> bool:
        """Whether a row with wanted names has no data of its own before a later one with as many."""
        if later is None or has_number(self._rows[later]) or self._is_units(later):
            return False
        if not any(map(has_number, self._rows[later + 1 :])):
            return False
        size = sum(map(bool, self._rows[place]))
        return not any(
            has_number(row) and sum(map(bool, row)) * 2 > size for row in self._rows[place + 1 : later]
        )

    @property
    def score(self) -> int:
        return self._score(self._lines[0])

    @property
    def width(self) -> int:
        return len(self._lines[0])

    @property
    def body(self) -> list[Row]:
        return [self._rows[place] for place in self._filled if place >= self._lines[2]]

    @cached_property
    def _lines(self) -> tuple[Row, Row, int]:
        """The names, the units, and where the data begins."""
        if self._place < 0:
            return list(self._wanted.reading.columns or ()), [], 0
        names, end = self._rows[self._place], self._place + 1
        units: Row = []
        if self._place and not has_number(above := self._rows[self._place - 1]):
            merged = _stacked(above, names)[: len(names)]
            names = merged if self._score(merged) > self._score(names) else names
        for place in [place for place in self._filled if place >= end][:3]:
            row = self._rows[place]
            own = ["" if cell == name else cell for cell, name in zip_longest(row, names, fillvalue="")]
            if has_number(row) or not any(own):
                break
            if self._is_units(place) and not units:
                units = own[: len(names)]
            elif place == end and self._is_second_line(names, own):
                names = _stacked(names, own)
            elif not (all(map(_RULE.fullmatch, row)) and "--" in "".join(row).replace("=", "-")):
                break
            end = place + 1
        return names, units, end

    def _is_units(self, place: int) -> bool:
        """Whether most of what a row has above the columns of numbers are units."""
        shapes = [_shape(row) for row in self._rows[place + 1 : place + 21]]
        cells = [
            cell
            for at, cell in enumerate(self._rows[place])
            if not _RULE.fullmatch(cell) and any(shape[at : at + 1] == "9" for shape in shapes)
        ]
        if any(map(unit_named, cells)):
            return sum(bool(unit_named(cell) or _BRACKETED.fullmatch(cell)) for cell in cells) * 3 >= len(
                cells
            )
        return bool(cells) and all(_BRACKETED.fullmatch(cell) for cell in self._rows[place] if cell)

    def _is_second_line(self, names: Row, row: Row) -> bool:
        """Whether the row names the columns under a group's name, which spans cells that are blank."""
        merged = _stacked(names, row)
        fills_gap = any(cell and not name for name, cell in zip_longest(names, row, fillvalue=""))
        return self._score(merged) > self._score(names) or (
            fills_gap and self._score(merged) == self._score(names) > 0
        )

    def header(self) -> Header:
        names, units, end = self._lines
        if not self._filled:
            raise KnnbatchError("It is empty. Export or copy it again.")
        check_width(len(names))
        above = [self._rows[place] for place in self._filled if place < self._place]
        notices = []
        if above and self.score:
            self._refuse_data(above)
            first = " ".join(filter(None, above[0]))
            notices.append(
                f"Skipped {len(above)} row{'s' * (len(above) > 1)} above the header, from {shown(first)}."
            )
        if units:
            notices.append(
                f"Took the row below the header as units: {shown(', '.join(filter(None, units)))}."
            )
        return Header(tuple(map(cleaned, names)), tuple(units), end, tuple(notices))

    def _refuse_data(self, above: list[Row]) -> None:
        shapes = {_shape(row) for row in self.body if has_number(row)}
        alike = [row for row in above if _shape(row) in shapes and (_words(row) or len(above) > 2)]
        if len(alike) > 2 or any(sum(map(bool, row)) > 2 for row in alike):
            raise KnnbatchError(
                f"There are rows of data above its header, such as {shown(', '.join(alike[0]))}. "
                "Move the header to the top, or remove those rows."
            )


def _stacked(upper: Row, lower: Row) -> Row:
    """The names in a header of two rows. Where lower names repeat, each takes its group's name."""
    counts, names, group = Counter(lower), [], ""
    for top, name in zip_longest(upper, lower, fillvalue=""):
        group = top or group
        names.append(f"{group} {name}" if name and counts[name] > 1 else name or top)
    return names

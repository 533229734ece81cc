"""CSV and its kin: which separator a file has, and where it can be cut."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnbatch.reading import arrays, limits
from knnbatch.reading.dialect import SPACES, WIDE_SPACES, Dialect
from knnbatch.reading.grid import Cells, Grid, sample_rows
from knnbatch.reading.header import HEAD_ROWS, Head, check_width
from knnbatch.reading.text import MOST_PIECE_BYTES, Text, bytes_per_line, check, line_bounds
from knnbatch.reading.wanted import Wanted

# A comma may be a decimal mark and a space may be part of a name, so these come last.
_SEPARATORS = ("\t", ";", "|", ",", WIDE_SPACES, SPACES)
_NONE = "\x1d"  # for a file of one column, in which any comma is part of a number
_PREAMBLE = re.compile(rb'(?:\xef\xbb\xbf)*(?:"?sep=([!#-~\t])"?[,;\t]*(?:\r\n?|\n))?', re.IGNORECASE)


@dataclass(frozen=True)
class TextPiece:
    text: Text
    dialect: Dialect
    start: int
    weight: int

    def size(self) -> None:
        return None

    def cells(self) -> Cells:
        data = self.text.read(self.start, self.start + self.weight)
        check(data)
        raw = partial(_raw_rows, self.dialect, data)
        if (columns := self.dialect.regular_columns(data)) is not None:
            return Cells(columns, raw)
        fields = self.dialect.fields(_rows(self.dialect, data))
        offsets = arrays.numbers_of(fields.offsets, np.int32)
        starts, widths, width = offsets[:-1], np.diff(offsets), self.dialect.width
        columns = [
            fields.values.take(arrays.without(arrays.arrow(starts + place), widths <= place))
            for place in range(width)
        ]
        overflow = np.zeros(len(widths), bool)
        if len(long := np.flatnonzero(widths > width)):
            surplus = pc.list_slice(fields.take(arrays.arrow(long)), width)
            overflow[long] = arrays.filled(arrays.trimmed(pc.binary_join(surplus, arrays.word(""))))
        return Cells(columns, raw, widths, overflow)


def _rows(dialect: Dialect, data: bytes) -> pa.StringArray:
    rows = dialect.rows(data)
    return rows.filter(arrays.arrow(arrays.filled(rows)))


def _raw_rows(dialect: Dialect, data: bytes, places: np.ndarray) -> pa.StringArray:
    return _rows(dialect, data).take(arrays.arrow(places))


def separated_grid(text: Text, wanted: Wanted) -> Grid:
    preamble = _PREAMBLE.match(text.read(0, 1024))
    assert preamble is not None
    data = text.head(preamble.end(), HEAD_ROWS)
    data = data[: line_bounds(data)[: HEAD_ROWS + limits.CELL_LINES][-1]]
    check(data)
    stated = wanted.reading.separator or (preamble[1] and preamble[1].decode())
    separators = [stated] if stated else [each for each in _SEPARATORS if each.encode() in data]
    if stated == SPACES:
        separators = [WIDE_SPACES, SPACES]
    trials = [_Trial(data, separator, wanted) for separator in [*separators, *([] if stated else [_NONE])]]
    best = max(trials, key=_Trial.rank)
    header = best.head.header()
    if best.has_row_names():
        header = replace(header, names=("", *header.names), units=header.units and ("", *header.units))
    dialect = replace(best.dialect, width=len(header.names))
    start = preamble.end() + int(best.dialect.row_bounds(data)[header.end])
    line = bytes_per_line(text.head(start, HEAD_ROWS))
    spans, whole = text.sample(start, int(sample_rows(dialect.width) * line))
    sample = [TextPiece(text, dialect, at, stop - at).cells() for at, stop in spans]
    pieces = partial(_pieces, text, dialect, start, line)
    return Grid(header, pieces, sample, whole, True, dialect.separator)


class _Trial:
    """The top of a file, split at one separator."""

    def __init__(self, data: bytes, separator: str, wanted: Wanted) -> None:
        lines = pc.ascii_rtrim(arrays.from_bytes(line_bounds(data), data), "\r\n")
        widths = arrays.numbers_of(pc.list_value_length(Dialect(separator, 1).fields(lines)), np.int32)
        usual = np.bincount(widths[arrays.filled(lines)], minlength=1).argmax()
        self.dialect = Dialect(separator, max(2, int(usual)))
        if not self.dialect.is_aligned:
            check_width(int(usual))
        fields = self.dialect.fields(self.dialect.rows(data)[:HEAD_ROWS])
        self.head = Head(pc.list_slice(fields, 0, limits.COLUMNS + 1).to_pylist(), wanted)

    def has_row_names(self) -> bool:
        """Whether each row begins with a number that the header has no name for, as R writes a table."""
        body = self.head.body
        if self.dialect.separator == "," or self.head.is_named_by_user or not any(row[-1] for row in body):
            return False
        return all(len(row) == self.head.width + 1 and row[0] == str(at) for at, row in enumerate(body, 1))

    def rank(self) -> tuple[float, ...]:
        width, widths = self.head.width, np.array([len(row) for row in self.head.body] or [self.head.width])
        exact = float((widths == width).mean())
        if self.head.is_named_by_user:
            return (round(exact, 1), float((widths >= width).mean()) if width > 1 else 0)
        splits = width > 1 and (widths > 1).mean() >= 0.5
        is_marked = splits and not self.dialect.is_aligned
        return (self.head.score, splits, is_marked, self.dialect.separator == _NONE, round(exact, 1))


def _pieces(text: Text, dialect: Dialect, start: int, line: float, rows: int) -> list[TextPiece]:
    pieces, size = [], min(int((rows - 1) * line), MOST_PIECE_BYTES)
    while start < text.size:
        stop = _cut(text, dialect, start, size)
        pieces.append(TextPiece(text, dialect, start, stop - start))
        start = stop
    return pieces


def _cut(text: Text, dialect: Dialect, start: int, size: int) -> int:
    """The end of a row, a line or so more than `size` bytes after the row that begins at `start`."""
    at = text.line_start(start + size - 1) if size else start
    for _ in range(16):
        stop = text.line_start(at)
        if stop == text.size or dialect.stands_alone(text.read(at, stop).decode(errors="replace")):
            return stop
        at = stop
    # No line near here is a whole row, so follow the quotes from the start.
    data = text.whole_lines(start, size + 1)
    if b'"' not in data:
        return start + len(data)
    ahead = text.head(start + len(data), limits.CELL_LINES)
    whole = data + ahead[: line_bounds(ahead)[: limits.CELL_LINES + 1][-1]]
    check(whole)
    bounds = dialect.row_bounds(whole)
    return start + int(bounds[np.searchsorted(bounds, len(data))])

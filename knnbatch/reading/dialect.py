"""Separated text, split into rows and fields.

A quote counts only where it opens a field and a matching one closes it. Any other quote is a
character like the rest, so a stray quote, an inch mark or a ditto mark never swallows a row.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from knnbatch.reading import arrays, limits
from knnbatch.reading.text import line_bounds

SPACES = " "
WIDE_SPACES = "  "  # columns lie two or more spaces apart, and a value may hold single ones

_INSIDE = '(?:[^"]|"")*'


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int  # the fields in a row

    @property
    def is_aligned(self) -> bool:
        return self.separator in (SPACES, WIDE_SPACES)

    @cached_property
    def _gap(self) -> str:
        """The pattern of a separator. These patterns suit both Python and Arrow."""
        gaps = {SPACES: r"[ \t]+", WIDE_SPACES: r"[ \t]{2,}|\t", "\t": r"\t"}
        return f"(?:{gaps.get(self.separator) or re.escape(self.separator)})"

    @cached_property
    def _quoted(self) -> str:
        return f'"{_INSIDE}"' if self.is_aligned else f' *"{_INSIDE}" *'

    @cached_property
    def _field(self) -> str:
        """A quoted field, or one that does not begin with a quote."""
        if self.is_aligned:
            return rf'(?:{self._quoted}|[^" \t\r\n][^ \t\r\n]*)'
        return rf'(?:{self._quoted}| *(?:[^" \r\n{self._gap[3:-1]}][^\r\n{self._gap[3:-1]}]*)?)'

    @cached_property
    def _row(self) -> str:
        """A row in which every quote that opens a field is closed."""
        if self.is_aligned:
            return rf"^[ \t]*(?:{self._field}(?:[ \t]+{self._field})*[ \t]*)?[\r\n]*$"
        return rf"^{self._field}(?:{self._gap}{self._field})*[\r\n]*$"

    def looks_whole(self, line: str) -> bool:
        """Whether a line has all the fields of a row, with a number among them, if quotes are ignored."""
        fields = re.split(self._gap, line.strip() if self.is_aligned else line)
        return len(fields) >= self.width and any(
            re.fullmatch(r'[\s"]*[-+]?\d[\d.,]*[\s"]*', f) for f in fields
        )

    def stands_alone(self, line: str) -> bool:
        """Whether a line is a row whatever came before it. A file can be cut after such a line."""
        return line.count('"') % 2 == 0 and self.looks_whole(line) and bool(re.match(self._row, line))

    def row_bounds(self, data: bytes) -> np.ndarray:
        """Like `line_bounds`, but a row goes on over the line breaks in its quoted fields."""
        bounds = line_bounds(data)
        if b'"' not in data:
            return bounds
        lines = arrays.from_bytes(bounds, data)
        starts = np.ones(len(bounds), bool)
        for first in np.flatnonzero(~arrays.matching(lines, self._row)).tolist():
            if starts[first]:
                starts[first + 1 : self._last_line(data, bounds, first) + 1] = False
        return bounds[starts]

    def _last_line(self, data: bytes, bounds: np.ndarray, first: int) -> int:
        """The line on which the row that opens a quote on the first one ends."""
        row = opening = data[bounds[first] : bounds[first + 1]].decode()
        is_open = False
        for last in range(first + 1, min(first + limits.CELL_LINES, len(bounds) - 1)):
            line = data[bounds[last] : bounds[last + 1]].decode()
            is_open = is_open or bool(re.match(self._row, row + '"'))
            if not is_open or self.stands_alone(line) or bounds[last + 1] - bounds[first] > limits.LINE_BYTES:
                break
            row += line
            if '"' in line:
                if re.match(self._row, row):
                    return first if self.looks_whole(opening) and self.looks_whole(line) else last
                is_open = False
        return first

    def rows(self, data: bytes) -> pa.StringArray:
        """The rows without their line ends. An empty line is a row of no text."""
        return pc.ascii_rtrim(arrays.from_bytes(self.row_bounds(data), data), "\r\n")

    def fields(self, rows: pa.StringArray) -> pa.ListArray:
        if self.is_aligned:
            rows = pc.ascii_trim(rows, " \t")
        quoted = pc.match_substring(rows, '"')
        if not arrays.flags(quoted).any():
            if self.is_aligned:
                return pc.split_pattern_regex(rows, self._gap)
            return pc.split_pattern(rows, self.separator)
        between = "\x1f\x1e"  # stands for the separators that are not in quotes
        while arrays.flags(pc.match_substring(rows, between)).any():
            between += "\x1e" * len(between)
        ending = arrays.word("\t" if self.is_aligned else self.separator)
        ended = pc.binary_join_element_wise(rows.filter(quoted), ending, arrays.word(""))
        marked = pc.replace_substring_regex(ended, f"(?s)({self._quoted}|.*?){self._gap}", rf"\1{between}")
        marked = pc.utf8_slice_codeunits(marked, 0, -len(between))
        plain = pc.replace_substring_regex(rows, self._gap, between)
        split = pc.split_pattern(pc.replace_with_mask(plain, quoted, marked), between)
        enclosed = pc.match_substring_regex(split.values, f"^{self._quoted}$")
        inner = pc.utf8_slice_codeunits(pc.ascii_trim(split.values.filter(enclosed), " "), 1, -1)
        values = pc.replace_with_mask(split.values, enclosed, pc.replace_substring(inner, '""', '"'))
        return pa.ListArray.from_arrays(split.offsets, values)

    def regular_columns(self, data: bytes) -> list[pa.Array] | None:
        """The fast way, for rows of the right width with plain quoting. Empty lines are left out."""
        has_quotes = b'"' in data
        if self.is_aligned or data.startswith(b"\xef\xbb\xbf") or (has_quotes and not self._is_plain(data)):
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=len(data) + 1,
                    column_names=[str(place) for place in range(self.width)],
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, quote_char='"' if has_quotes else False),
                pyarrow.csv.ConvertOptions(check_utf8=False, default_column_type=pa.string()),
            )
        except pa.ArrowInvalid:
            return None
        return [arrays.joined(column) for column in table.columns]

    def _is_plain(self, data: bytes) -> bool:
        """Whether quotes come in pairs, each within a line and around a whole field."""
        held = np.frombuffer(data, np.uint8)
        quotes, ends = _bits(held == 34), _bits(held == 10)
        if b"\r" in data:
            ends |= _bits(held == 13)
        ends[-1] |= ~np.uint64(0) << np.uint64(len(data) % 64)
        # A byte is inside quotes when the quotes up to it are odd in number.
        inside = quotes.copy()
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
        beside = (quotes << 1) | (quotes >> 1)
        beside[1:] |= quotes[:-1] >> 63
        beside[:-1] |= quotes[1:] << 63
        bare = ~(inside | quotes | ends | _bits(held == ord(self.separator)))
        return not ((inside & ends) | (beside & bare)).any()


def _bits(flags: np.ndarray) -> np.ndarray:
    """Flags packed 64 to a word, the first in the lowest bit, with at least one bit to spare."""
    words = np.zeros(len(flags) // 64 + 1, "<u8")
    packed = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words

"""What every format comes down to: a header, and pieces that each give cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnbatch.reading import arrays

# A file's habits are judged from this many stretches of this many rows, spread evenly over it.
SAMPLE_PLACES = 8
SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # cleaned; empty for a column without a name
    units: tuple[str, ...] = ()  # the cells of a units row
    end: int = 0  # how many rows lie above the data
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cells:
    """Rows as a format gives them: one array for each column of the header."""

    columns: list[pa.Array]
    raw: Callable[[np.ndarray], pa.StringArray]  # the rows at these places, as they came
    widths: np.ndarray | None = None  # the fields in each row, unless all have the header's
    overflow: np.ndarray | None = None  # with `widths`: whether a field past the last column holds text
    faults: pa.StringArray | None = None  # why a row could not be split into cells

    def __len__(self) -> int:
        return len(self.columns[0])

    def at(self, places: np.ndarray) -> "Cells":
        indices = arrays.arrow(places)
        return replace(
            self,
            columns=[column.take(indices) for column in self.columns],
            raw=partial(_raw_at, self.raw, places),
            widths=None if self.widths is None else self.widths[places],
            overflow=None if self.overflow is None else self.overflow[places],
            faults=None if self.faults is None else self.faults.take(indices),
        )


def _raw_at(raw: Callable[[np.ndarray], pa.StringArray], kept: np.ndarray, places: np.ndarray) -> pa.Array:
    return raw(kept[places])


def cells_of(table: pa.Table | pa.RecordBatch) -> Cells:
    """The cells of a table that was never text. Its raw rows are written as CSV."""
    columns = [arrays.joined(column) for column in table.columns]
    # Arrow cannot filter the string views that Polars gives.
    columns = [arrays.as_text(column) if "view" in str(column.type) else column for column in columns]
    return Cells(columns, partial(_as_csv, columns))


def _as_csv(columns: list[pa.Array], places: np.ndarray) -> pa.StringArray:
    fields = []
    for column in columns:
        text = arrays.as_text(column.take(arrays.arrow(places)))
        quote = arrays.word('"')
        quoted = pc.binary_join_element_wise(
            quote, pc.replace_substring(text, '"', '""'), quote, arrays.word("")
        )
        fields.append(pc.if_else(pc.match_substring_regex(text, '[",\r\n]'), quoted, text))
    return pc.binary_join_element_wise(*fields, arrays.word(","), null_handling="replace")


class Piece(Protocol):
    """Some consecutive rows of a file. It is small, and can be pickled."""

    @property
    def weight(self) -> int:
        """Its bytes in a text file, else its rows."""

    def cells(self) -> Cells: ...

    def size(self) -> int | None:
        """Its rows, if the format has no blank rows or repeated headers to leave out."""


@dataclass(frozen=True)
class Grid:
    header: Header
    pieces: Callable[[int], Sequence[Piece]]  # for this many rows in each
    sample: list[Cells]
    is_sampled_whole: bool
    is_laid_out: bool = False  # by a person: it may hold blank rows, totals and repeated headers
    separator: str | None = None
    sheet: str | None = None
    close: Callable[[], None] = field(default=lambda: None)


def sample_rows(width: int) -> int:
    """The rows in one stretch of a sample; fewer in a wide table."""
    return max(8, min(SAMPLE_ROWS, 16 * SAMPLE_ROWS // max(width, 1)))


def stretches(total: int, length: int) -> list[tuple[int, int]]:
    """The starts and stops of a sample. A small total is one stretch."""
    if total <= SAMPLE_PLACES * length:
        return [(0, total)]
    starts = ((total - length) * place // (SAMPLE_PLACES - 1) for place in range(SAMPLE_PLACES))
    return [(start, start + length) for start in starts]

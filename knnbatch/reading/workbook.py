"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays, limits
from knnbatch.reading.columnar import SPOOL_ROWS, spooled
from knnbatch.reading.grid import Grid
from knnbatch.reading.header import HEAD_ROWS, Head, check_width, has_number
from knnbatch.reading.names import listed, name_key, shown
from knnbatch.reading.sources import input_errors
from knnbatch.reading.wanted import Wanted

# The address of a cell that holds something; a cell that only has a style closes its own tag.
_ADDRESS = re.compile(rb"""<(?:\w+:)?c\s(?:[^>]*?\s)?r=["']([A-Za-z]+)(\d+)["'][^>]*(?<!/)>(?!</)""")


@contextmanager
def _workbook_errors() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise KnnbatchError("It is locked with a password. Save a copy without one.") from None
    except (KnnbatchError, KeyboardInterrupt, SystemExit, GeneratorExit, MemoryError):
        raise
    except BaseException as error:
        damage = (
            CalamineError,
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            RuntimeError,
            ValueError,
            OverflowError,
        )
        # A panic in calamine arrives as a BaseException that cannot be imported.
        if not isinstance(error, damage) and type(error).__name__ != "PanicException":
            raise
        raise KnnbatchError(
            f"It is a damaged or incomplete workbook ({error}). Save or copy it again."
        ) from None


def workbook_grid(path: Path, wanted: Wanted, scratch: Path) -> Grid:
    with _workbook_errors():
        with input_errors(path), path.open("rb") as file:
            if file.read(2) == b"PK":
                _check_size(zipfile.ZipFile(file))
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
        with book:
            sheet, head = _choose(book, wanted)
        header = head.header()
        names = header.names + ("",) * (sheet.width - len(header.names))
        if len(names) > sheet.width:
            raise KnnbatchError(
                f"It has {sheet.width} columns, but --columns names {len(names)}. Correct the list."
            )
        units = header.units and header.units + ("",) * (len(names) - len(header.units))
        others = [name for name in book.sheet_names if name != sheet.name]
        notices = (f"Read the sheet {shown(sheet.name)}, not {listed(others)}.",) if others else ()
        header = replace(header, names=names, units=units, notices=notices + header.notices)
        rows = islice(sheet.rows(), header.end, None)
        batches = iter(lambda: [_column(cells) for cells in zip(*islice(rows, SPOOL_ROWS), strict=True)], [])
        return replace(spooled(header, batches, scratch / "sheet.arrow"), is_laid_out=True, sheet=sheet.name)


def _check_size(archive: zipfile.ZipFile) -> None:
    """calamine holds a sheet's whole rectangle in memory, and ends the process if it cannot."""
    entries = archive.infolist()
    if not {"xl/workbook.xml", "content.xml"} & {
        entry.filename.replace("\\", "/").lower() for entry in entries
    }:
        raise KnnbatchError("It is a zip archive, but no xlsx workbook. Unpack it, or save as xlsx or CSV.")
    if (size := sum(entry.file_size for entry in entries)) > limits.WORKBOOK_BYTES:
        raise KnnbatchError(
            f"It unpacks to {size:,} bytes, and the limit for a workbook is {limits.WORKBOOK_BYTES:,}. "
            "Save the sheet as CSV."
        )
    for entry in entries:
        if entry.filename.lower().endswith(".xml"):
            letters, row = _last_cell(archive, entry)
            columns = sum(26**power * (letter - 64) for power, letter in enumerate(reversed(letters)))
            if columns * row > limits.SHEET_CELLS:
                raise KnnbatchError(
                    f"A sheet reaches to {letters.decode()}{row}; the limit is {limits.SHEET_CELLS:,} cells. "
                    "Delete the cells far from the table, or save the sheet as CSV."
                )


def _last_cell(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> tuple[bytes, int]:
    columns, last, rest = {b""}, 0, b""
    with archive.open(entry) as file:
        while block := file.read(1 << 22):
            if found := _ADDRESS.findall(rest + block):
                letters, rows = zip(*found, strict=True)
                columns.update(letters)
                last = max(last, *map(int, set(rows)))
            rest = block[-1024:]
    return max((each.upper() for each in columns), key=lambda each: (len(each), each)), last


class _Sheet:
    def __init__(self, book: CalamineWorkbook, name: str, has_merges: bool) -> None:
        self.name = name
        self._sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        self._merges = self._sheet.merged_cell_ranges if has_merges else []
        self.width = self._sheet.width
        check_width(self.width)

    def rows(self) -> Iterator[list[Any]]:
        """The rows from the first that holds something. A text merged downward fills its rows."""
        if self._sheet.start is None:
            return
        top, left = self._sheet.start
        starts: dict[int, list[tuple[int, int]]] = {}
        for (first, column), (last, right) in self._merges:
            if last > first and column == right and 0 <= column - left < self.width:
                starts.setdefault(first, []).append((column - left, last))
        held: list[tuple[int, int, str]] = []
        rows: Iterator[list[Any]] = self._sheet.iter_rows(preserve_errors=True)
        for number, row in enumerate(islice(rows, top, None), top):
            if held or number in starts:
                held = [merge for merge in held if merge[1] >= number]
                held += [
                    (at, last, cell)
                    for at, last in starts.get(number, ())
                    if isinstance(cell := row[at], str)
                ]
                for at, _, text in held:
                    row[at] = row[at] or text
            yield row


def _choose(book: CalamineWorkbook, wanted: Wanted) -> tuple[_Sheet, Head]:
    """The sheet that was named, or else the one that has the columns and some numbers."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if (given := wanted.reading.sheet) is not None:
        close = [name for name in names if name_key(name) == name_key(given)]
        if given not in names and len(close) != 1:
            raise KnnbatchError(f"It has no sheet {shown(given)}. Name one of {listed(names)} with --sheet.")
        sheets = [sheets[names.index(given if given in names else close[0])]]
    best: tuple[_Sheet, Head] | None = None
    ranks = {}
    for each in sheets:
        try:
            sheet = _Sheet(book, each.name, has_merges=True)
        except CalamineError:  # OpenDocument does not tell its merged cells.
            sheet = _Sheet(book, each.name, has_merges=False)
        head = Head([list(map(_text, row)) for row in islice(sheet.rows(), HEAD_ROWS)], wanted)
        has_data = sum(map(has_number, head.body)) * 2 > len(head.body)
        # Late labels have no numbers, and a list of the columns in a sheet of notes has none either.
        ranks[each.name] = (
            head.score if head.body else 0,
            has_data,
            each.visible == SheetVisibleEnum.Visible,
        )
        if best is None or ranks[each.name] > ranks[best[0].name]:
            best = sheet, head
    if best is None:
        raise KnnbatchError("It has no sheet of cells. Save the table in a sheet.")
    rank = ranks[best[0].name]
    if len(equal := [name for name in ranks if ranks[name] == rank]) > 1 and any(rank[:2]):
        verdict = (
            "all have the columns" if rank[0] or best[1].is_named_by_user else "lack the columns asked for"
        )
        raise KnnbatchError(
            f"The sheets {listed(equal)} {verdict}. Name one with --sheet, or save each as a file of its own."
        )
    return best


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    if isinstance(cell, int | float | datetime.date | datetime.time | datetime.timedelta):
        return str(cell)
    return cell.value


def _column(cells: tuple[Any, ...]) -> pa.StructArray:
    held = np.array(cells, object)
    kinds = np.fromiter(map(type, cells), object, len(cells))
    typed = np.isin(kinds, np.array([float, int], object))
    values = np.where(typed, held, np.nan).astype(float)
    others = arrays.texts(list(map(_text, held[~typed])))
    numbers = arrays.without(arrays.arrow(values), ~typed)
    text = pc.replace_with_mask(arrays.as_text(numbers), arrays.arrow(~typed), others)
    return pa.StructArray.from_arrays([text, numbers], fields=list(arrays.MIXED))

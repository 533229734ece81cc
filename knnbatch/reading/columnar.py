"""Tables whose columns have names and types already: Parquet, and Arrow in memory or spooled."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from knnbatch.errors import KnnbatchError
from knnbatch.reading.grid import SAMPLE_PLACES, Cells, Grid, Header, cells_of, sample_rows, stretches
from knnbatch.reading.names import cleaned
from knnbatch.threads import cores

SPOOL_ROWS = 1 << 14


@dataclass(frozen=True)
class SpoolPiece:
    """Rows of an Arrow file in which every batch but the last has SPOOL_ROWS rows."""

    path: Path
    start: int
    weight: int

    def size(self) -> int:
        return self.weight

    def cells(self) -> Cells:
        first, last = self.start // SPOOL_ROWS, (self.start + self.weight - 1) // SPOOL_ROWS
        with pa.memory_map(str(self.path)) as file:
            reader = pa.ipc.open_file(file)
            table = pa.Table.from_batches([reader.get_batch(batch) for batch in range(first, last + 1)])
        return cells_of(table.slice(self.start % SPOOL_ROWS, self.weight))


def spooled(header: Header, batches: Iterable[list[pa.Array]], path: Path) -> Grid:
    """The grid of batches of SPOOL_ROWS rows, written to a file so that any process can read a piece."""
    rows, writer = 0, None
    with path.open("wb") as file:
        for columns in batches:
            batch = pa.RecordBatch.from_arrays(columns, [str(place) for place in range(len(columns))])
            writer = writer or pa.ipc.new_file(file, batch.schema)
            writer.write_batch(batch)
            rows += batch.num_rows
        if writer:
            writer.close()
    places = stretches(rows, sample_rows(len(header.names))) if rows else []
    sample = [SpoolPiece(path, start, stop - start).cells() for start, stop in places]
    return Grid(header, partial(_spool_pieces, path, rows), sample, len(sample) <= 1)


def _spool_pieces(path: Path, rows: int, each: int) -> list[SpoolPiece]:
    return [SpoolPiece(path, start, min(each, rows - start)) for start in range(0, rows, each)]


def table_grid(table: pa.Table, scratch: Path) -> Grid:
    def batches() -> Iterator[list[pa.Array]]:
        for start in range(0, table.num_rows if table.num_columns else 0, SPOOL_ROWS):
            columns = cells_of(table.slice(start, SPOOL_ROWS)).columns
            yield [
                each.dictionary_decode() if pa.types.is_dictionary(each.type) else each for each in columns
            ]

    return spooled(_header(table.schema), batches(), scratch / "table.arrow")


def _header(schema: pa.Schema) -> Header:
    return Header(tuple("" if name.startswith("__index_level_") else cleaned(name) for name in schema.names))


@contextmanager
def _parquet_errors() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError, StopIteration) as error:
        raise KnnbatchError(
            f"It is damaged or incomplete Parquet ({str(error).strip()}). Export or copy it again."
        ) from None


@dataclass(frozen=True)
class _Parquet:
    path: Path
    signature: tuple[int, ...]  # keeps what is cached for a file apart from a later file of that name

    def open(self) -> Any:
        import pyarrow.parquet as pq

        file = pa.OSFile(bytes(self.path))
        return pq.ParquetFile(file, metadata=_footer(self), buffer_size=1 << 20, pre_buffer=False)


@lru_cache(4)
def _footer(file: _Parquet) -> Any:
    import pyarrow.parquet as pq

    with pa.OSFile(bytes(file.path)) as opened:
        return pq.read_metadata(opened)


class _Cursor:
    """A place in a row group, which can only be decoded from its start.

    Pieces are asked for roughly in order, so a process decodes the group once. The last few batches
    that it passed are kept for the threads that come a moment late.
    """

    def __init__(self, file: _Parquet, group: int, rows: int) -> None:
        self._file, self._group, self._rows = file, group, rows
        self._lock = threading.Lock()
        self._passed: dict[int, pa.RecordBatch] = {}
        self._batches: Iterator[pa.RecordBatch] | None = None
        self._next = 0

    def batch(self, number: int) -> pa.RecordBatch:
        with self._lock:
            if number in self._passed:
                return self._passed.pop(number)
            batches, self._batches = self._batches, None
            if batches is None or number < self._next:
                batches = self._file.open().iter_batches(self._rows, [self._group], use_threads=False)
                self._next = 0
            for passed in range(self._next, number):
                self._passed[passed] = next(batches)
                if len(self._passed) > cores() + 2:
                    del self._passed[next(iter(self._passed))]
            batch, self._next = next(batches), number + 1
            if self._next * self._rows < _footer(self._file).row_group(self._group).num_rows:
                self._batches = batches
            return batch


_cursor = lru_cache(cores() + 2)(_Cursor)
_cursors_lock = threading.Lock()


@dataclass(frozen=True)
class ParquetPiece:
    """Whole row groups or, where `batch` gives its number and the rows in each, a batch of one group."""

    file: _Parquet
    groups: range
    weight: int
    batch: tuple[int, int] | None = None

    def size(self) -> int:
        return self.weight

    def cells(self) -> Cells:
        with _parquet_errors():
            if self.batch is None:
                table = self.file.open().read_row_groups(self.groups, use_threads=False)
            else:
                with _cursors_lock:
                    cursor = _cursor(self.file, self.groups[0], self.batch[1])
                table = cursor.batch(self.batch[0])
            table.validate(full=True)
            if table.num_rows != self.weight:
                raise pa.ArrowInvalid(f"{table.num_rows} rows where its footer says {self.weight}")
            return cells_of(table)


def parquet_grid(path: Path, signature: tuple[int, ...]) -> Grid:
    file = _Parquet(path, signature)
    with _parquet_errors():
        opened = file.open()
        header = _header(opened.schema_arrow)
        sizes = [opened.metadata.row_group(group).num_rows for group in range(opened.num_row_groups)]
        rows = sample_rows(len(header.names))
        groups = [group for group, size in enumerate(sizes) if size and header.names]
        if sum(sizes) > SAMPLE_PLACES * rows:
            groups = [groups[start] for start, _ in stretches(len(groups), 1)] if groups[8:] else groups
            rows = rows * SAMPLE_PLACES // max(1, len(groups))
            batches = [next(opened.iter_batches(rows, [group], use_threads=False)) for group in groups]
        else:
            batches = [opened.read(use_threads=False)] if groups else []
        for batch in batches:
            batch.validate(full=True)
    sample = [cells_of(batch) for batch in batches]
    whole = sum(map(len, sample)) == sum(sizes)
    return Grid(header, partial(_parquet_pieces, file, sizes), sample, whole, close=_cursor.cache_clear)


def _parquet_pieces(file: _Parquet, sizes: list[int], each: int) -> list[ParquetPiece]:
    pieces: list[ParquetPiece] = []
    for group, size in enumerate(sizes):
        alone = range(group, group + 1)
        if size > each * 1.25:
            rows = -(-size // -(-size // each))
            starts = enumerate(range(0, size, rows))
            pieces += [
                ParquetPiece(file, alone, min(rows, size - at), (number, rows)) for number, at in starts
            ]
        elif pieces and pieces[-1].batch is None and pieces[-1].weight + size <= each:
            last = pieces.pop()
            pieces.append(ParquetPiece(file, range(last.groups[0], group + 1), last.weight + size))
        elif size:
            pieces.append(ParquetPiece(file, alone, size))
    return pieces

"""A text file as UTF-8 bytes, and its lines."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays, limits
from knnbatch.reading.grid import stretches
from knnbatch.reading.sources import input_errors, read_bytes

GZIP = b"\x1f\x8b"
MOST_PIECE_BYTES = 64 << 20
_LINE_END = re.compile(rb"\r\n?|\n")
_NAME_ENCODING = (
    "Name its encoding with --encoding (encoding under [reading] in knnbatch.toml), such as cp1252 or "
    "latin-1 for Western Europe, cp949 for Korea or utf-16 for Excel's Unicode text, or save it as UTF-8."
)


@dataclass(frozen=True)
class Text:
    """A file of UTF-8."""

    path: Path
    size: int

    def read(self, start: int, stop: int) -> bytes:
        stop = min(stop, self.size)
        data = read_bytes(self.path, start, stop - start)
        if len(data) < stop - start:
            raise KnnbatchError("It shrank while it was read. Try again when it is complete.")
        return data

    def line_start(self, place: int) -> int:
        """Where the first line that begins after this byte begins, or the size."""
        for reach in (1 << 10, limits.LINE_BYTES + 2):
            data = self.read(min(place, self.size), place + reach + 1)
            if (end := _LINE_END.search(data)) and end.start() < reach:
                return place + end.end()
            if place + reach >= self.size:
                return self.size
        raise _too_long()

    def whole_lines(self, start: int, size: int) -> bytes:
        """From `start`, at least `size` bytes, up to the end of a line."""
        return self.read(start, self.line_start(start + size - 1))

    def head(self, start: int, lines: int) -> bytes:
        """From `start`, this many lines or more, if they fit in a few megabytes."""
        for size in (1 << 14, 1 << 18, 1 << 22):
            data = self.whole_lines(start, size)
            if max(data.count(b"\n"), data.count(b"\r")) >= lines:
                break
        return data

    def sample(self, start: int, size: int) -> tuple[list[tuple[int, int]], bool]:
        """The spans of whole lines that stand for all from `start`, and whether they are all."""
        places = stretches(self.size - start, min(size, 1 << 20))
        spans = [(self.line_start(start + at - 1) if at else start, start + to) for at, to in places]
        return [(at, self.line_start(to - 1)) for at, to in spans if to > at], len(places) == 1


def open_text(path: Path, size: int, encoding: str | None, scratch: Path) -> Text:
    """The file itself or, if it is packed or in another encoding, a plain copy."""
    try:
        is_utf8 = codecs.lookup(encoding or "utf-8").name in ("utf-8", "utf-8-sig")
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except (LookupError, ValueError):
        raise KnnbatchError(f"There is no text encoding called {encoding!r}. {_NAME_ENCODING}") from None
    is_packed = read_bytes(path, 0, 2) == GZIP
    text = Text(path, size)
    if is_packed or not is_utf8:
        with (scratch / "text").open("wb") as copy:
            for block in _blocks(path, is_packed, None if is_utf8 else encoding):
                check_line_lengths(block)
                copy.write(block)
            text = Text(scratch / "text", copy.tell())
    start = text.read(0, 256)
    if start[:64].count(0) * 4 > len(start[:64]):
        raise KnnbatchError(f"It is not UTF-8 text: it is full of zero bytes. {_NAME_ENCODING}")
    return text


def _blocks(path: Path, is_packed: bool, encoding: str | None) -> Iterator[bytes]:
    with input_errors(path):
        try:
            with gzip.open(path) if is_packed else path.open("rb") as file:
                blocks = iter(lambda: file.read(4 * limits.LINE_BYTES), b"")
                yield from map(str.encode, codecs.iterdecode(blocks, encoding)) if encoding else blocks
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise KnnbatchError(
                f"It is a damaged or incomplete gzip file ({error}). Copy it again."
            ) from None
        except UnicodeError as error:
            raise KnnbatchError(f"It is not {encoding} text ({error}). {_NAME_ENCODING}") from None


def _too_long() -> KnnbatchError:
    return KnnbatchError(
        f"It has a line of more than {limits.LINE_BYTES:,} bytes, which is the limit. "
        "Check that it is a table with one row on each line."
    )


def check_line_lengths(data: bytes) -> None:
    start = 0
    while len(data) - start > limits.LINE_BYTES:
        stop = start + limits.LINE_BYTES + 1
        end = data.rfind(b"\n", start, stop)
        end = max(end, data.rfind(b"\r", max(start, end), stop))
        if end < 0:
            raise _too_long()
        start = end + 1


def check(data: bytes) -> None:
    """Refuses bytes that are not UTF-8 in lines of a lawful length."""
    check_line_lengths(data)
    try:
        arrays.from_bytes(np.array([0, len(data)]), data).validate(full=True)
    except pa.ArrowInvalid:
        text = data.decode(errors="replace")
        place = text.index("\ufffd")
        near = text[max(0, place - 20) : place + 20]
        raise KnnbatchError(f"It is not UTF-8 text, near {near!r}. {_NAME_ENCODING}") from None


def line_bounds(data: bytes) -> np.ndarray:
    """Where each line starts, and last where the data ends. A line holds its line end, of any kind."""
    held = np.frombuffer(data, np.uint8)
    ends = held == 10
    if b"\r" in data:
        returns = held == 13
        returns[:-1] &= ~ends[1:]
        ends |= returns
    ends[-1:] = True
    return np.concatenate([[0], np.flatnonzero(ends) + 1])


def bytes_per_line(data: bytes) -> float:
    return max(1.0, len(data) / max(1, len(line_bounds(data)) - 1))

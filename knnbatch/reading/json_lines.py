"""JSON Lines: one object on each line. A value may be a number on one line and text on the next."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnbatch.reading import arrays
from knnbatch.reading.grid import Cells, Grid, Header, sample_rows
from knnbatch.reading.header import check_width
from knnbatch.reading.names import cleaned
from knnbatch.reading.text import MOST_PIECE_BYTES, Text, bytes_per_line, check, line_bounds
from knnbatch.store.statements import connect, literal, statement
from knnbatch.threads import cores, in_order

_KEY_BYTES = 8 << 20
_NUMBER_TYPES = ("DOUBLE", "BIGINT", "UBIGINT")


@dataclass(frozen=True)
class JsonPiece:
    text: Text
    keys: tuple[str, ...]
    start: int
    weight: int

    def lines(self) -> pa.StringArray:
        data = self.text.read(self.start, self.start + self.weight)
        check(data)
        return arrays.trimmed(arrays.from_bytes(line_bounds(data), data)).drop_null()

    def size(self) -> int:
        return len(self.lines())

    def cells(self) -> Cells:
        lines = self.lines()
        paths = ", ".join(
            literal('$."' + key.replace("\\", "\\\\").replace('"', '\\"') + '"') for key in self.keys
        )
        found = _query("json_cells", lines, paths=f"[{paths}]")
        types, texts = (arrays.joined(found[name]).flatten() for name in ("types", "texts"))
        typed = arrays.among(types, arrays.texts(_NUMBER_TYPES))
        numbers = arrays.without(texts, ~typed).cast(pa.float64())
        # A column of whole numbers with gaps is often written 17.0, which is the id 17.
        texts = pc.if_else(arrays.arrow(typed), pc.replace_substring_regex(texts, r"\.0$", ""), texts)
        values = pa.StructArray.from_arrays([texts, numbers], fields=list(arrays.MIXED))
        width = len(self.keys)
        columns = [values.take(arrays.arrow(np.arange(at, len(values), width))) for at in range(width)]
        return Cells(columns, partial(_raw_rows, lines), faults=arrays.joined(found["fault"]))


def _raw_rows(lines: pa.StringArray, places: np.ndarray) -> pa.StringArray:
    return lines.take(arrays.arrow(places))


def _query(name: str, lines: pa.StringArray, **fragments: str) -> pa.Table:
    with connect(shared="json_lines", threads=1) as database:
        table = pa.Table.from_arrays([arrays.arrow(np.arange(len(lines))), lines], ["place", "line"])
        database.register("lines", table)
        return database.sql(statement(f"reading/{name}", **fragments)).to_arrow_table()


def json_grid(text: Text) -> Grid:
    """Any line may bring a new key, so all are looked through once."""
    keys: dict[str, None] = {}
    blocks = _pieces(text, (), 1, _KEY_BYTES)
    for found in in_order(
        lambda piece: _query("json_keys", piece.lines()), blocks, min(cores(), len(blocks))
    ):
        keys |= dict.fromkeys(found["key"].to_pylist())
        check_width(len(keys))
    names = tuple(key for key in keys if key and key != "*" and "\0" not in key)
    line = bytes_per_line(text.head(0, 100))
    spans, whole = text.sample(0, int(sample_rows(len(names)) * line))
    sample = [JsonPiece(text, names, start, stop - start).cells() for start, stop in spans if names]
    return Grid(Header(tuple(map(cleaned, names))), partial(_pieces, text, names, line), sample, whole)


def _pieces(text: Text, keys: tuple[str, ...], line: float, rows: int) -> list[JsonPiece]:
    pieces, start = [], 0
    while start < text.size:
        stop = text.line_start(start + min(int(rows * line), MOST_PIECE_BYTES) - 1)
        pieces.append(JsonPiece(text, keys, start, stop - start))
        start = stop
    return pieces

"""Passages between Arrow and NumPy, and any Arrow column as text.

Arrays are built from buffers here because `pa.array` imports pandas where that is installed, which
takes longer than reading a small file.
"""

import json
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# White space, and the invisible marks that exports and copying leave around a value.
PADDING = " \t\r\n\v\f\0\x1a\x85\xa0\u200b\u200e\u200f\u202a\u202c\u202f\u205f\u2060\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)

# A column in which each cell has its own type, as in a sheet. `number` is null where a cell is text.
MIXED = pa.struct([("text", pa.string()), ("number", pa.float64())])


def arrow(values: np.ndarray) -> pa.Array:
    """Numbers or flags as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(data)])


def flags(array: pa.Array) -> np.ndarray:
    """A boolean array, with False for null."""
    found = _bits(array, 1)
    return found & _bits(array, 0) if array.null_count else found


def _bits(array: pa.Array, buffer: int) -> np.ndarray:
    if not len(array):
        return np.zeros(0, bool)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[array.offset // 8 :]
    skip = array.offset % 8
    return np.unpackbits(packed, count=skip + len(array), bitorder="little")[skip:].view(bool)


def numbers_of(array: pa.Array, dtype: type = np.float64, null: float = np.nan) -> np.ndarray:
    """An array whose type is `dtype`, with `null` for null. The result may be read-only."""
    if not len(array):
        return np.zeros(0, dtype)
    values: np.ndarray = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    return np.where(_bits(array, 0), values, null) if array.null_count else values


def joined(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def from_bytes(offsets: np.ndarray, data: object) -> pa.StringArray:
    """The texts that lie between the offsets in UTF-8 data."""
    return pa.StringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)
    )


def texts(values: Sequence[str]) -> pa.StringArray:
    encoded = [value.encode(errors="replace") for value in values]
    return from_bytes(np.cumsum([0, *map(len, encoded)]), b"".join(encoded))


def word(value: str) -> pa.StringScalar:
    return texts([value])[0]


def bytes_of(text: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets, from 0, and the UTF-8 data of texts."""
    if not len(text):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int32, text.offset + len(text) + 1)[text.offset :]
    held = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    return (bounds - bounds[0] if bounds[0] else bounds), held


def edge(text: pa.StringArray, last: bool = False) -> np.ndarray:
    """The first or last byte of each text, or 0 for none: a cheap way to rule most cells out."""
    offsets, data = bytes_of(text)
    if not len(data):
        return np.zeros(len(text), np.uint8)
    found = data.take(offsets[1:] - 1 if last else offsets[:-1], mode="clip")
    found *= offsets[1:] > offsets[:-1]
    return found * _bits(text, 0) if text.null_count else found


def ends_in_digit(text: pa.StringArray) -> np.ndarray:
    return edge(text, last=True) - np.uint8(ord("0")) < 10


def matching(text: pa.StringArray, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, pattern))


def filled(text: pa.StringArray) -> np.ndarray:
    """Which of the trimmed texts hold something."""
    return numbers_of(pc.binary_length(text), np.int32, 0) > 0


def trimmed(column: pa.Array) -> pa.StringArray:
    """A column as text without padding. Blank is null."""
    text = as_text(column)
    if all(((ends > 32) & (ends < 127)).all() for ends in (edge(text), edge(text, last=True))):
        return text
    text = pc.utf8_trim(text, PADDING)
    return without(text, ~filled(text))


def without(array: pa.Array, unwanted: np.ndarray) -> pa.Array:
    """The array with null in the unwanted places."""
    return pc.if_else(arrow(unwanted), pa.nulls(1, array.type)[0], array) if unwanted.any() else array


def as_text(column: pa.Array) -> pa.StringArray:
    """A column of any type as a person would write it: the id 17.0 is 17."""
    kind = column.type
    if kind == pa.string():
        return column
    if kind == MIXED:
        return column.field("text")
    if pa.types.is_dictionary(kind):
        return as_text(column.dictionary).take(column.indices)
    if pa.types.is_floating(kind):
        return _floats_as_text(column)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array([_written(value) for value in column.to_pylist()], pa.string())


def _floats_as_text(column: pa.Array) -> pa.StringArray:
    values = numbers_of(column.cast(pa.float64()))
    text = column.cast(pa.string())
    long = (np.abs(values) >= 1e9) & (np.abs(values) < 2.0**63) & (values == np.floor(values))
    if long.any():  # Arrow would write a tag number with an exponent.
        text = pc.replace_with_mask(text, arrow(long), arrow(values[long].astype(np.int64)).cast(pa.string()))
    return without(text, np.isnan(values))


def _written(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)


def among(text: pa.StringArray, choices: pa.StringArray) -> np.ndarray:
    """Which texts are one of the choices, in any case."""
    return flags(pc.is_in(pc.utf8_lower(text), value_set=pc.utf8_lower(choices)))


def where_distinct(text: pa.StringArray, test: Callable[[str], object]) -> np.ndarray:
    """Which texts pass a test, which is run once for each distinct text. Null does not pass."""
    distinct = text.dictionary_encode()
    passed = np.array([*map(test, distinct.dictionary.to_pylist()), False], bool)
    return passed[numbers_of(distinct.indices, np.int32, -1)] if passed.any() else np.zeros(len(text), bool)

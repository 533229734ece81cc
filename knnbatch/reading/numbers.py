"""Numbers as people write them.

Most cells can be read in one way only, and are. A cell such as `1,250` or `1.250` can be read in
two; `Notation` says what its mark is in that column.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.names import shown
from knnbatch.reading.units import spellings

Role = Literal["decimal", "thousands", "unknown"]

_PLAIN = r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_WITH_POINT = rf"^[+-]?({_PLAIN}|[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?|[1-9]\d?(,\d\d)+,\d{{3}}(\.\d*)?)$"
_WITH_COMMA = r"^[+-]?((\d+,?\d*|,\d+)([eE][+-]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d*)?)$"
_SPACED = r"^[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d*)?$"


@dataclass(frozen=True)
class Notation:
    """How one column writes its numbers. If `strict`, a thousands mark is never a decimal mark."""

    point: Role = "decimal"
    comma: Role = "unknown"
    strict: bool = False
    unit: str | None = None


@dataclass(frozen=True)
class Readings:
    """Each cell's value if the decimal mark is a point, and if it is a comma; NaN where it has none."""

    text: pa.StringArray
    point: np.ndarray
    comma: np.ndarray

    @property
    def twofold(self) -> np.ndarray:
        return ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)

    def chosen(self, notation: Notation) -> np.ndarray:
        if notation.strict:
            return self.point if notation.point == "decimal" else self.comma
        values = np.where(np.isnan(self.point), self.comma, self.point)
        twofold = self.twofold
        for mark, role in ((".", notation.point), (",", notation.comma)):
            cells = twofold & arrays.flags(pc.match_substring(self.text, mark))
            reading = self.point if (mark == ".") == (role == "decimal") else self.comma
            values[cells] = np.nan if role == "unknown" else reading[cells]
        return values


def readings(column: pa.Array, unit: str | None = None) -> Readings:
    """Both readings of each cell. The column's own unit may follow a number."""
    text = arrays.trimmed(column)
    if (arrays.bytes_of(text)[1] > 127).any():
        # Normalizing would turn the footnote mark of 12² into a digit.
        text = pc.utf8_normalize(arrays.without(text, arrays.matching(text, r"[\d.,]\p{No}|^\p{No}")), "NFKC")
        text = pc.replace_substring_regex(text, "^[−–]", "-")
    if unit:
        text = pc.replace_substring_regex(
            text, rf"(?i) *({'|'.join(map(re.escape, spellings(unit)))})\.?$", ""
        )
    if (spaced := arrays.matching(text, _SPACED)).any():
        text = pc.if_else(arrays.arrow(spaced), pc.replace_substring_regex(text, "[ '’]", ""), text)
    point = pc.replace_substring(arrays.without(text, ~arrays.matching(text, _WITH_POINT)), ",", "")
    comma = pc.replace_substring(arrays.without(text, ~arrays.matching(text, _WITH_COMMA)), ".", "")
    return Readings(text, _cast(point), _cast(pc.replace_substring(comma, ",", ".")))


def _cast(column: pa.Array) -> np.ndarray:
    return arrays.numbers_of(column.cast(pa.float64(), safe=False))


def split_typed(column: pa.Array) -> tuple[np.ndarray | None, pa.StringArray | None]:
    """The cells that the file stores as numbers, and those that it stores as text."""
    kind = column.type
    if kind == arrays.MIXED:
        typed = arrays.numbers_of(column.field("number"))
        return typed, arrays.without(column.field("text"), ~np.isnan(typed))
    if pa.types.is_dictionary(kind):
        return split_typed(column.dictionary_decode())
    if kind == pa.float64() or pa.types.is_integer(kind):
        return _cast(column), None
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        # By way of its digits, a 32-bit 25.4 is the 25.4 of every other file, not 25.3999996.
        return _cast(column.cast(pa.string())), None
    return None, arrays.as_text(column)


def to_floats(column: pa.Array, notation: Notation) -> np.ndarray:
    """The value of each cell; not finite where it holds no usable number."""
    typed, text = split_typed(column)
    if text is None or (typed is not None and text.null_count == len(text)):
        assert typed is not None
        return typed
    values = _from_text(text, notation)
    return values if typed is None else np.where(np.isnan(typed), values, typed)


def _from_text(text: pa.StringArray, notation: Notation) -> np.ndarray:
    offsets, data = arrays.bytes_of(text)
    values, rest = np.full(len(text), np.nan), np.ones(len(text), bool)
    if notation.point == "decimal" or not (data == ord(".")).any():
        plain = text
        if notation.comma == "decimal" and not text.null_count:
            plain = arrays.from_bytes(offsets, np.where(data == ord(","), np.uint8(ord(".")), data))
        # Arrow words an error for each cell that it refuses, so a few cells are tried first.
        with suppress(pa.ArrowInvalid):
            _cast(plain[:64])
            return _cast(plain)
        plain = pc.ascii_trim_whitespace(plain)
        rest = ~arrays.matching(plain, rf"^[+-]?{_PLAIN}$")
        values[:] = _cast(arrays.without(plain, rest))
    if rest.any():
        distinct = text.filter(arrays.arrow(rest)).dictionary_encode(null_encoding="encode")
        found = readings(distinct.dictionary, notation.unit).chosen(notation)
        values[rest] = found[arrays.numbers_of(distinct.indices, np.int32)]
    return values


def parse_number(text: str) -> float:
    """One typed value, with a decimal point or a decimal comma."""
    found = readings(arrays.texts([text]))
    value = float(found.chosen(Notation())[0])
    if np.isfinite(value):
        return value
    if found.twofold[0]:
        raise KnnbatchError(
            f"{shown(text)} can be {found.point[0]:g} or {found.comma[0]:g}. Write it as one of those."
        )
    raise KnnbatchError(f"{shown(text)} is not a finite number. Write one such as 25.4.")

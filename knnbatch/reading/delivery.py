"""One input, opened: how its columns map, and the parts in which it is read."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.columnar import parquet_grid, table_grid
from knnbatch.reading.grid import Grid
from knnbatch.reading.header import check_width
from knnbatch.reading.labels import label_key
from knnbatch.reading.layout import Layout, data_rows
from knnbatch.reading.mapping import Mapping, Roles
from knnbatch.reading.measures import measures
from knnbatch.reading.part import Part, Rules, naming
from knnbatch.reading.separated import separated_grid
from knnbatch.reading.settings import FileSettings, Reading
from knnbatch.reading.sources import Source, read_bytes
from knnbatch.reading.text import open_text
from knnbatch.reading.wanted import Wanted

__all__ = ["Delivery", "Mapping", "Part", "open_delivery"]

_PART_CELLS = 1 << 23  # a part of a wide table has fewer rows than were asked for
_NO_OVERRIDES = Reading()
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]": "an archive other than gzip",
    rb"SQLite format 3|.{8}DUCK.\0|.{4}Standard (Jet|ACE)": "a database",
    rb"ARROW1\0": "an Arrow file",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|(?i:!doctype|html|table))": "a web page or XML",
    rb"(\xef\xbb\xbf)?\s*(\[\s*\{\s*\"|\{[ \t]*[\r\n])": "JSON that does not have one object on each line",
}


@dataclass(frozen=True)
class Delivery:
    mapping: Mapping
    parts: Sequence[Part]
    close: Callable[[], None]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_delivery(
    source: Source,
    settings: FileSettings,
    *,
    labeled: bool,
    scratch: Path,
    chunk_rows: int,
    overrides: Reading = _NO_OVERRIDES,
    id_is_optional: bool = False,
) -> Delivery:
    """Decides how to read a source. Its parts may need `scratch`, an empty folder, until they are read.

    The decisions rest on a sample that does not depend on `chunk_rows`, so neither does any result.
    """
    signature = source.signature()
    wanted = Wanted(settings, source.name, overrides, labeled, id_is_optional)
    with naming(source.name):
        grid = _grid(source, signature, wanted, scratch.absolute())
        check_width(len(grid.header.names))
        mapping, rules = _decide(grid, wanted)
        pieces = grid.pieces(max(1, min(chunk_rows, _PART_CELLS // len(grid.header.names))))
    return Delivery(mapping, [Part(piece, rules) for piece in pieces], grid.close)


def _grid(source: Source, signature: tuple[int, ...], wanted: Wanted, scratch: Path) -> Grid:
    """The format is told from the first bytes: a file's ending is often wrong."""
    if source.path is None:
        return table_grid(source.table(), scratch)
    start = read_bytes(source.path, 0, 512)
    if re.match(rb"PAR1[\0-\x08\x15]", start):
        return parquet_grid(source.path, signature)
    if start.startswith(_WORKBOOKS):
        from knnbatch.reading.workbook import workbook_grid

        return workbook_grid(source.path, wanted, scratch)
    _refuse_other_formats(start)
    text = open_text(source.path, signature[0], wanted.reading.encoding, scratch)
    start = text.read(0, 512)
    _refuse_other_formats(start)
    if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', start):
        from knnbatch.reading.json_lines import json_grid

        return json_grid(text)
    return separated_grid(text, wanted)


def _refuse_other_formats(start: bytes) -> None:
    for pattern, kind in _OTHER_FORMATS.items():
        if re.match(pattern, start, re.DOTALL):
            raise KnnbatchError(f"It is {kind}. Save the table as CSV, xlsx, Parquet or JSON Lines.")


def _decide(grid: Grid, wanted: Wanted) -> tuple[Mapping, Rules]:
    header, settings = grid.header, wanted.settings
    if not header.names:
        raise KnnbatchError("It has no columns. Export it again.")
    roles = Roles(header.names, wanted)
    keys = sorted(place.at for place in (roles.label, roles.id) if place)
    sample, widths = _sample(grid, [feature.at for feature in roles.features], keys)
    if not settings.features:
        roles.choose_features(sample)
    features, notices = measures(roles.features, grid, sample, wanted)
    carried = roles.carried(sample, grid.is_sampled_whole)
    layout = None
    if grid.is_laid_out:
        layout = Layout.of(header, grid.separator, [each.at for each in features], keys, sample, widths)
    label, id_ = (place.name if place else None for place in (roles.label, roles.id))
    missing = (*settings.labels.missing, *_codes(wanted, label))
    rules = Rules(
        wanted.file_name,
        layout,
        tuple(features),
        roles.label,
        roles.id,
        tuple(carried),
        frozenset(map(label_key, missing)) - set(map(label_key, settings.labels.aliases)),
        _codes(wanted, id_),
    )
    mapping = Mapping(
        label,
        id_,
        tuple(feature.name for feature in features),
        tuple(column.name for column in carried),
        grid.sheet,
        (*header.notices, *roles.notices, *notices),
    )
    return mapping, rules


def _sample(grid: Grid, features: list[int], keys: list[int]) -> tuple[list[pa.Array], np.ndarray]:
    """The columns of the sampled rows of data, and how many fields each of those rows has."""
    stretches, width = grid.sample, len(grid.header.names)
    if grid.is_laid_out:
        probes = features or sorted(set(range(width)) - set(keys))
        stretches = [data_rows(cells, grid.header, probes, keys) for cells in stretches]
    if not sum(map(len, stretches)) and grid.is_sampled_whole:
        raise KnnbatchError("It has a header but no rows. Export it again with its data.")
    columns = [pa.concat_arrays(each) for each in zip(*(cells.columns for cells in stretches), strict=True)]
    widths = np.concatenate(
        [np.full(len(each), width) if each.widths is None else each.widths for each in stretches]
    )
    # In a row with too many fields, values may lie in the wrong columns.
    sound = widths <= max(width, np.bincount(widths, minlength=1).argmax())
    return [column.filter(arrays.arrow(sound)) for column in columns], widths[sound]


def _codes(wanted: Wanted, name: str | None) -> tuple[str, ...]:
    """The missing-value codes of a column of text."""
    codes = wanted.column(name).missing if name else ()
    return tuple(code if isinstance(code, str) else f"{code:.15g}" for code in codes)

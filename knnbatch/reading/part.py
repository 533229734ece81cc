"""A part of a file, which any thread or process can turn into a chunk."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.chunk import NO_REJECTS, Chunk, faults
from knnbatch.reading.grid import Cells, Piece
from knnbatch.reading.labels import label_key
from knnbatch.reading.layout import Layout, data_rows
from knnbatch.reading.mapping import Place
from knnbatch.reading.measures import Measure
from knnbatch.reading.sources import UnreadableInput

_SHEET_ERRORS = frozenset(("#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!", "#spill!"))


@contextmanager
def naming(file_name: str) -> Iterator[None]:
    """Puts the file's name before a refusal."""
    try:
        yield
    except KnnbatchError as error:
        if isinstance(error, UnreadableInput):
            raise
        raise KnnbatchError(f"{file_name}: {error}") from None


@dataclass(frozen=True)
class Rules:
    """All that was decided about a file when it was opened, and so is the same for each part."""

    file_name: str
    layout: Layout | None
    measures: tuple[Measure, ...]
    label: Place | None
    id: Place | None
    carried: tuple[Place, ...]
    missing_labels: frozenset[str]  # as keys
    missing_ids: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    piece: Piece
    rules: Rules

    @property
    def weight(self) -> int:
        """Its share of the file, in bytes or rows."""
        return self.piece.weight

    def count(self) -> int:
        """The rows that `read` would accept or reject."""
        with naming(self.rules.file_name):
            size = None if self.rules.layout else self.piece.size()
            return len(self._cells()) if size is None else size

    def _cells(self) -> Cells:
        cells, layout = self.piece.cells(), self.rules.layout
        return data_rows(cells, layout.header, layout.features, layout.keys) if layout else cells

    def read(self) -> Chunk:
        rules = self.rules
        with naming(rules.file_name):
            cells = self._cells()
        rejected = _Rejected(cells)
        if cells.faults is not None:
            rejected.add(arrays.filled(cells.faults), None, cells.faults)
        if rules.layout:
            for mask, at, reason in rules.layout.faults(cells):
                rejected.add(mask, None if at is None else Place(rules.layout.header.names[at], at), reason)
        labels = self._labels(cells, rules.label, rejected) if rules.label else None
        values = np.empty((len(cells), len(rules.measures)))
        for place, measure in enumerate(rules.measures):
            values[:, place], unusable = measure.read(cells.columns[measure.at])
            for mask, reason in unusable:
                rejected.add(mask, Place(measure.name, measure.at), reason)
        values += 0.0  # -0.0 becomes 0.0, so that equal values have equal bits
        ids = arrays.trimmed(cells.columns[rules.id.at]) if rules.id else None
        if rules.missing_ids and ids is not None:
            ids = arrays.without(ids, arrays.among(ids, arrays.texts(rules.missing_ids)))
        carried = pa.Table.from_arrays(
            [arrays.trimmed(cells.columns[column.at]) for column in rules.carried],
            [column.name for column in rules.carried],
        )
        rows = np.arange(1, len(cells) + 1)
        names = tuple(each.name if each else None for each in (*rules.measures, rules.id, rules.label))
        chunk = Chunk(len(cells), rows, values, ids, labels, carried, NO_REJECTS, names, cells.raw)
        return chunk.less(rejected.mask, rejected.found) if rejected.found else chunk

    def _labels(self, cells: Cells, label: Place, rejected: "_Rejected") -> pa.StringArray:
        labels = arrays.trimmed(cells.columns[label.at])
        if labels.null_count:
            rejected.add(~arrays.filled(labels), label, "the label is blank")
        keys = {text: label_key(text) for text in labels.unique().drop_null().to_pylist()}
        missing = (
            "the label is missing; to keep this one, take it out of missing under [labels] in knnbatch.toml"
        )
        for unusable, reason in (
            (self.rules.missing_labels, missing),
            (_SHEET_ERRORS, "the label is a spreadsheet's error"),
            ({""}, "the label is blank"),
        ):
            if found := [text for text, key in keys.items() if key in unusable]:
                rejected.add(arrays.among(labels, arrays.texts(found)), label, reason)
        return labels


class _Rejected:
    """The first fault of each row."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self.mask = np.zeros(len(cells), bool)
        self.found: list[pa.Table] = []

    def add(self, mask: np.ndarray, column: Place | None, reason: str | pa.StringArray) -> None:
        """An array of reasons has one for every row of the part."""
        places = np.flatnonzero(mask & ~self.mask)
        if not len(places):
            return
        self.mask[places] = True
        indices, value = arrays.arrow(places), None
        if column:
            value = arrays.as_text(self._cells.columns[column.at].take(indices)).fill_null(arrays.word(""))
        reason = reason if isinstance(reason, str) else reason.take(indices)
        self.found.append(faults(places + 1, column.name if column else None, value, reason))

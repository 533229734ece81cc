import itertools
from dataclasses import dataclass

import openpyxl
import pytest

from knnbatch.errors import KnnbatchError
from knnbatch.reading.delivery import Mapping, open_delivery
from knnbatch.reading.settings import FileSettings, Reading
from knnbatch.reading.sources import gather


@dataclass
class Result:
    """A whole file in plain lists. Rows are numbered through the file."""

    mapping: Mapping
    rows_read: int
    rows: list
    values: list
    ids: list
    labels: list
    carried: list
    rejects: list

    @property
    def notices(self):
        return " ".join(self.mapping.notices)

    @property
    def fish(self):
        return [(label, *values) for label, values in zip(self.labels, self.values, strict=True)]

    @property
    def faults(self):
        return [(each["source_row"], each["column_name"], each["value"]) for each in self.rejects]


def collected(delivery):
    result = Result(delivery.mapping, 0, [], [], [], [], [], [])
    for part in delivery.parts:
        chunk, before = part.read(), result.rows_read
        assert part.count() == chunk.rows_read
        assert chunk.values.flags.c_contiguous
        assert tuple(chunk.carried.column_names) == delivery.mapping.carried
        result.rows += (chunk.rows + before).tolist()
        result.values += chunk.values.tolist()
        result.ids += [] if chunk.ids is None else chunk.ids.to_pylist()
        result.labels += [] if chunk.labels is None else chunk.labels.to_pylist()
        result.carried += chunk.carried.to_pylist()
        result.rejects += [
            {**each, "source_row": each["source_row"] + before} for each in chunk.rejects.to_pylist()
        ]
        result.rows_read += chunk.rows_read
    numbers = result.rows + [each["source_row"] for each in result.rejects]
    assert sorted(numbers) == list(range(1, result.rows_read + 1))
    return result


@pytest.fixture
def opened(tmp_path):
    """Opens a path, a table, or the content of a file given as text or bytes."""
    numbers = itertools.count()

    def open_(given, *, name="fish.csv", labeled=True, chunk_rows=100_000, options=None, **settings):
        if isinstance(given, str | bytes):
            (tmp_path / name).write_bytes(given.encode() if isinstance(given, str) else given)
            given = tmp_path / name
        scratch = tmp_path / f"scratch{next(numbers)}"
        scratch.mkdir()
        (source,) = gather(given)
        return open_delivery(
            source,
            FileSettings(**{key: value for key, value in settings.items() if key != "id_is_optional"}),
            labeled=labeled,
            scratch=scratch,
            chunk_rows=chunk_rows,
            overrides=Reading(**options or {}),
            id_is_optional=settings.get("id_is_optional", False),
        )

    return open_


@pytest.fixture
def read(opened):
    """Reads an input in parts of several sizes, which must all account for each row in the same way."""

    def read_(given, *, sizes=(100_000, 1, 3), **arguments):
        results = []
        for size in sizes:
            with opened(given, chunk_rows=size, **arguments) as delivery:
                results.append(collected(delivery))
        assert all(result == results[0] for result in results)
        return results[0]

    return read_


@pytest.fixture
def refusal(read):
    def message(given, **arguments):
        with pytest.raises(KnnbatchError) as caught:
            read(given, **arguments)
        return str(caught.value)

    return message


@pytest.fixture
def workbook(tmp_path):
    """Saves sheets, each a list of rows, after `change` has had the workbook."""

    def save(change=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if change:
            change(book)
        book.save(tmp_path / "fish.xlsx")
        return tmp_path / "fish.xlsx"

    return save

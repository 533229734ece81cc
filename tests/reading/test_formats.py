import datetime
import decimal
import gzip
import json
import pickle
import random
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from knnbatch.reading import limits
from knnbatch.reading.delivery import Part
from knnbatch.threads import in_order

ROWS = [["id", "species", "length"], [17, "Perch", 20.5], [985121012345678, "Pike", 41], [19, "Roach", 1.25]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
IDS, FISH = ["17", "985121012345678", "19"], [("Perch", 20.5), ("Pike", 41), ("Roach", 1.25)]


@pytest.fixture(params=["table", "frame", "stream", "parquet", "json", "packed json", "workbook", "csv"])
def saved(request, tmp_path, workbook):
    def save():
        table = pa.Table.from_pylist(RECORDS)
        pq.write_table(table, tmp_path / "a[1].parquet", row_group_size=2)
        lines = "\n".join(map(json.dumps, RECORDS))
        return {
            "table": table,
            "frame": pd.DataFrame(RECORDS, index=[5, 3, 9]).astype({"id": float, "species": "category"}),
            "stream": table.to_reader(1),
            "parquet": tmp_path / "a[1].parquet",
            "json": lines,
            "packed json": gzip.compress(lines.encode()),
            "workbook": workbook(Fish=ROWS),
            "csv": "\n".join(",".join(map(str, row)) for row in ROWS),
        }[request.param]

    return save


@pytest.mark.parametrize("size", [1, 2, 100])
def test_every_format_gives_the_same_fish(read, saved, size):
    result = read(saved(), id="id", sizes=[size])
    assert (result.ids, result.fish, result.mapping.carried) == (IDS, FISH, ())


def test_parts_and_chunks_can_be_pickled(opened, saved):
    with opened(saved(), id="id", chunk_rows=2) as delivery:
        chunks = [pickle.loads(pickle.dumps(part)).read() for part in delivery.parts]
    assert [id_ for chunk in pickle.loads(pickle.dumps(chunks)) for id_ in chunk.ids.to_pylist()] == IDS


@pytest.mark.parametrize("kind", [pa.float32(), pa.decimal128(5, 1), pa.large_string(), pa.string_view()])
def test_any_type_of_number_gives_the_same_bits(read, kind):
    lengths = pa.array([decimal.Decimal("25.4"), None]).cast(pa.string()).cast(kind)
    result = read(pa.table({"species": ["A", "B"], "length": lengths}))
    assert (result.values, result.faults) == ([[25.4]], [(2, "length", "")])


def test_other_types_are_carried_as_text(read):
    others = {"day": [datetime.date(2020, 1, 5)], "list": [[1, 2]], "bytes": [b"\xff"], "none": [None]}
    result = read(pa.table({"label": [True], "length": [1.5], **others}), features=["length"])
    assert result.labels == ["true"]
    assert result.carried == [{"day": "2020-01-05", "list": "[1, 2]", "bytes": "\\xff", "none": None}]


def test_a_frame_that_mixes_numbers_and_words(read):
    frame = pd.DataFrame({"species": ["A", "B, b", "C", None], "length": [20.5, "UNK", 3, np.nan]})
    result = read(frame.set_axis(pd.Index(["a", "b", "c", "d"], name="tag")), id="tag")
    assert (result.ids, result.values) == (["a", "c"], [[20.5], [3]])
    assert [each["raw_row"] for each in result.rejects] == ['"B, b",UNK,b', ",,d"]


def test_a_table_without_rows_or_columns(refusal, tmp_path):
    empty = pa.Table.from_pylist(RECORDS)[:0]
    pq.write_table(empty, tmp_path / "empty.parquet")
    assert "no rows" in refusal(empty) and "no rows" in refusal(tmp_path / "empty.parquet")
    assert "no columns" in refusal(pa.table({}))


@pytest.mark.parametrize("group", [700, 50_000, None])
def test_large_row_groups_are_read_in_parts_in_any_order(opened, tmp_path, group):
    given = pa.table({"length": np.arange(50_000.0)})
    if group:
        pq.write_table(given, given := tmp_path / "fish.parquet", row_group_size=group)
    with opened(given, labeled=False, features=["length"], chunk_rows=3000) as delivery:
        parts = list(delivery.parts)
        assert max(part.count() for part in parts) <= 3000
        values = [chunk.values[:, 0] for chunk in in_order(Part.read, parts, 4)]
        assert np.array_equal(np.concatenate(values), np.arange(50_000))
        for place in random.Random(0).choices(range(len(parts)), k=40):
            assert np.array_equal(parts[place].read().values[:, 0], values[place])


def test_json_lines_with_changing_keys_and_types(read):
    lines = [
        '\ufeff{"id": "007", "species": "A", "length": 1.250}',
        "",
        '{"length": "20,5", "species": 1, "id": 7.0, "a.b \\"c\\"": {"d": [1]}}',
        '{"species": "A", "length": NaN}',
        '{"species": "A", "length": true}',
        '{"species": "A", "length": 1, "length": 2}',
        "[1, 2]",
        '{"species": "A", "len',
    ]
    result = read("\r\n".join(lines), id="id", features=["length"])
    assert (result.ids, result.fish) == (["007", "7"], [("A", 1.25), ("1", 20.5)])
    assert result.carried == [{"a_b_c": None}, {"a_b_c": '{"d":[1]}'}]
    assert [each["raw_row"] for each in result.rejects] == lines[3:]


def test_a_sheet_as_people_lay_it_out(read, workbook):
    rows = [[], [None, "Survey"], [], *([None, *row] for row in [*ROWS[:2], [], ROWS[0], *ROWS[2:]])]
    result = read(workbook(Fish=[*rows, [None, "Total", None, 62.75]]), id="id")
    assert (result.ids, result.fish, result.faults) == (IDS, FISH, [(4, "id", "Total")])


def test_numbers_in_a_sheet_are_not_read_as_text(read, workbook):
    cells = [1.234, "20,5", " 7 ", "#DIV/0!", True, datetime.date(2020, 1, 5), "=1+1"]
    result = read(
        workbook(Fish=[["species", "w"], *(["A", cell] for cell in cells)]),
        features=["w"],
        options={"decimal": "comma"},
    )
    assert result.values == [[1.234], [20.5], [7]]
    assert [value for *_, value in result.faults] == ["#DIV/0!", "TRUE", "2020-01-05", ""]


def test_a_merged_label_holds_for_its_rows_but_a_merged_weight_does_not(read, workbook):
    def merge(book):
        for cells in ("B2:B3", "C2:D2", "B4:B6", "D5:D6"):
            book["Fish"].merge_cells(cells)

    rows = [["species", "size"], [None, "length", "weight"], ["Perch", 20, 110], [None, 21, 120], [None, 22]]
    result = read(workbook(merge, Fish=[[], *([None, *row] for row in rows)]))
    assert (result.fish, result.faults) == ([("Perch", 20, 110), ("Perch", 21, 120)], [(3, "weight", "")])


def test_the_sheet_that_has_the_columns_is_chosen(read, workbook):
    def hide(book):
        book["Old"].sheet_state = "hidden"

    notes = [
        ["column", "meaning"],
        ["species", "common name"],
        ["length", "in cm"],
        ["year", 2020],
        ["by", "us"],
    ]
    result = read(workbook(hide, Notes=notes, Empty=[], Old=ROWS[:2], Fish=ROWS))
    assert (result.mapping.sheet, result.fish) == ("Fish", FISH)


def test_two_sheets_of_fish_need_the_option(read, refusal, workbook):
    path = workbook(May=ROWS[:2], June=ROWS)
    assert "--sheet" in refusal(path)
    assert "'May', 'June'" in refusal(path, options={"sheet": "July"})
    assert read(path, options={"sheet": "june"}).fish == FISH


def test_a_sheet_without_a_header_or_rows(read, refusal, workbook):
    assert read(workbook(Fish=ROWS[1:]), options={"columns": ROWS[0]}).fish == FISH
    assert "no rows" in refusal(workbook(Fish=ROWS[:1]))
    assert "empty" in refusal(workbook(Fish=[]))


def test_limits_of_a_workbook(read, refusal, workbook, monkeypatch):
    def style(book):
        book["Fish"]["XFD1048576"].number_format = "0.0"

    assert read(workbook(style, Fish=ROWS)).fish == FISH
    assert "XFD1048576" in refusal(workbook(lambda book: book["Fish"].cell(1048576, 16384, "x"), Fish=ROWS))
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    assert "unpacks to" in refusal(workbook(Fish=ROWS))


def test_a_zip_archive_is_no_workbook(refusal, tmp_path):
    with zipfile.ZipFile(tmp_path / "fish.zip", "w") as archive:
        archive.writestr("fish.csv", "species,length\n")
    assert "Unpack" in refusal(tmp_path / "fish.zip")


def test_an_opendocument_sheet(read, tmp_path):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = ("".join((text if isinstance(cell, str) else number)(cell) for cell in row) for row in ROWS)
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "fish.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Fish">{table}</table:table>')
    result = read(tmp_path / "fish.ods", id="id")
    assert (result.ids, result.fish) == (IDS, FISH)

import gzip

import pytest

from knnbatch.reading import limits

CLEAN = "species,length,weight\nPerch,20.5,110\nNorthern Pike,41,1250.5\nRoach,15,40\n"
FISH = [("Perch", 20.5, 110), ("Northern Pike", 41, 1250.5), ("Roach", 15, 40)]
HEADER, PERCH, PIKE, ROACH = CLEAN.splitlines()
BODY = CLEAN.removeprefix(HEADER + "\n")
SEMICOLONS = CLEAN.replace(",", ";")
FEATURES = ("length", "weight")

SAVED_AS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": f"{HEADER}\r\n{PERCH}\r{PIKE}\n{ROACH}",
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "dos end mark": CLEAN + "\x1a",
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "aligned": "species         length  weight\nPerch             20.5     110\n"
    "Northern Pike       41  1250.5\n  Roach    15  40  \n",
    "single spaces": 'species length weight\nPerch 20.5 110\n"Northern Pike" 41 1250.5\nRoach 15 40\n',
    "row names of R": '"species" "length" "weight"\n"1" "Perch" 20.5 110\n"2" "Northern Pike" 41 1250.5\n'
    '"3" "Roach" 15 40\n',
    "index of pandas": f",{HEADER}\n0,{PERCH}\n1,{PIKE}\n2,{ROACH}\n",
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "quoted and spaced": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("20.5", '"20,5"').replace("1250.5", '"1250,5"'),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1250", "1.250"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1250", "1\u202f250"),
    "thousands apostrophes": SEMICOLONS.replace("1250", "1'250"),
    "full-width digits": CLEAN.replace("20.5", "２０．５"),
    "units in cells": f"{HEADER}\nPerch,20.5 cm,110g\nNorthern Pike,41 cm,1250.5g\nRoach,15,40g\n",
    "title": "Survey of species, by length\n\n" + CLEAN,
    "title with an open quote": '"Lake Inch\n' + CLEAN,
    "details": "Species,Perch\nYear,2020\nNet,4\n\n" + CLEAN,
    "wide details": "Species:,mixed,Lake:,Inch,Crew:,North\n" + CLEAN,
    "comments": "# exported 2024-01-05\n# " + CLEAN,
    "group names": ",Size,\n" + CLEAN,
    "names on two rows": "species,Size,\n,length,weight\n" + BODY,
    "units row": f"{HEADER}\n,cm,g\n{BODY}",
    "unknown units": f"{HEADER}\n,(fathoms),(stones)\n{BODY}",
    "underlined": f"{HEADER}\n-------,------,------\n{BODY}",
    "blank rows": f"\n\n{HEADER}\n\n{PERCH}\n,,\n   \n{PIKE}\n,,,,,,\n{ROACH}\n\n\n",
    "blank columns": "".join(f",{line.replace(',', ',,')},\n" for line in CLEAN.splitlines()),
    "rows end in a separator": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "header ends in a separator": f"{HEADER},\n{BODY}",
    "one row ends in a separator": CLEAN.replace("110", "110,"),
    "files joined": f"{HEADER}\n{PERCH}\n\ufeffSpecies, Length ,WEIGHT\n{PIKE}\n{HEADER}\n{ROACH}\n",
    "files joined with units": f"{HEADER}\n,cm,g\n{PERCH}\n{HEADER}\n,cm,g\n{PIKE}\n{ROACH}\n",
    "line breaks in the header": f'"species\n","\nlength","weight\r\n"\n{BODY}',
    "comments left off": f"{HEADER},comment\n{PERCH}\n{PIKE},big\n{ROACH}\n",
    "padding": CLEAN.replace("Perch,20.5", "\xa0Perch\0\0, 20.5\u200b"),
}


@pytest.mark.parametrize("features", [None, FEATURES])
@pytest.mark.parametrize("kind", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, kind, features):
    result = read(SAVED_AS[kind], features=features)
    assert (result.fish, result.rows, result.rejects) == (FISH, [1, 2, 3], [])
    assert result.mapping.features == FEATURES


@pytest.mark.parametrize("kind", SAVED_AS)
def test_so_does_a_batch_to_score(read, kind):
    result = read(SAVED_AS[kind], labeled=False, features=("weight", "length"))
    assert result.values == [[weight, length] for _, length, weight in FISH]
    assert all(label in row.values() for row, (label, *_) in zip(result.carried, FISH, strict=True))


def test_the_format_comes_from_the_bytes(read):
    assert read(gzip.compress(CLEAN.encode()), name="fish.xlsx").fish == FISH


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [("laji,pituus\nSärki,25.4\n", "latin-1", "laji"), ("어종,길이\n도미,25.4\n", "cp949", "어종")]
    + [("laji\tpituus\r\nSärki\t25.4\r\n", encoding, "laji") for encoding in ("utf-16", "utf-16-le")],
)
def test_another_encoding_must_be_named(read, refusal, text, encoding, label):
    for data in (text.encode(encoding), gzip.compress(text.encode(encoding))):
        assert "--encoding" in refusal(data, label=label)
        assert read(data, label=label, options={"encoding": encoding}).fish[0] in [
            ("Särki", 25.4),
            ("도미", 25.4),
        ]


def test_a_bad_byte_far_into_a_file_names_the_encoding(refusal):
    rows = b"Perch,20.5,110\n" * 30_000
    message = refusal(HEADER.encode() + b"\n" + rows + b"S\xe4rki,1,2\n" + rows * 3)
    assert message.startswith("fish.csv") and "--encoding" in message and "rki" in message


@pytest.mark.parametrize("encoding", ["klingon", "base64", "utf-16"])
def test_a_wrong_encoding_is_refused(refusal, encoding):
    assert "--encoding" in refusal(CLEAN + "x" * (len(CLEAN) % 2 == 0), options={"encoding": encoding})


def test_columns_name_a_file_without_a_header(read, refusal):
    options = {"columns": ("species", *FEATURES)}
    for text in (BODY, BODY.replace(",", ";").replace(".", ","), BODY.replace(",", "   "), CLEAN):
        assert read(text, options=options).fish == FISH
    assert "--columns" in refusal(BODY)


@pytest.mark.parametrize("cell", ["20.5", "20,5", '"20,5"'])
def test_a_single_column(read, cell):
    assert read(f"Total length\n{cell}\n41\n", labeled=False, features=["total_length"]).values == [
        [20.5],
        [41],
    ]


def test_a_field_too_many_rejects_that_row_alone(read):
    result = read(HEADER + "\n" + f"{PERCH}\n" * 158 + f"{PERCH},7\n")
    assert len(result.rows) == 158
    assert result.rejects == [
        {
            "source_row": 159,
            "column_name": None,
            "value": None,
            "reason": "the header has 3 fields, but the row has 4",
            "raw_row": f"{PERCH},7",
        }
    ]


@pytest.mark.parametrize(
    "row", ["Perch,20,5,110,", "Perch,20.5,1,250.5,", "Perch,,20.5,110,", "Perch,20.5", "Perch"]
)
def test_values_that_may_have_moved_are_rejected(read, row):
    result = read(f"{HEADER},comment\n{PERCH},\n{row}\n{PIKE},\n{ROACH},\n")
    assert (result.fish, result.faults) == (FISH, [(2, None, None)])


def test_a_short_row_is_rejected_when_it_lacks_a_number(read):
    result = read("species,length,weight,age\nPerch,20.5,110,3\nPerch,110,3\n", features=FEATURES)
    assert result.faults == [(2, None, None)]


@pytest.mark.parametrize(
    "total", ["Total,76.5,1400.5", "TOTAL:,76.5,1400.5", "Mean,25,466", "Pike Total,41,1250"]
)
def test_a_totals_row_is_a_reject(read, total):
    for labeled in (True, False):
        result = read(f"{CLEAN}{total}\n", labeled=labeled, features=FEATURES)
        assert result.rows == [1, 2, 3]
        assert "total" in result.rejects[0]["reason"]


def test_total_and_average_can_be_ordinary_values(read):
    rows = ["Good,fork,20"] * 20 + ["Average,fork,21"] * 3 + ["Good,Total,22"]
    assert read("\n".join(["class,kind,length", *rows])).rejects == []


@pytest.mark.parametrize(
    "second",
    [
        "species,weight,length",
        "length,weight,species",
        "species,length_mm,weight",
        "Species,Mean size,Fish caught",
    ],
)
def test_a_second_table_is_refused(refusal, second):
    assert "second header" in refusal(f"{CLEAN}\n{second}\nPerch,110,20.5\n", features=FEATURES)


def test_a_second_table_in_other_units_is_refused(refusal):
    assert "units" in refusal(f"{HEADER}\n,cm,g\n{BODY}{HEADER}\n,mm,g\n{BODY}")


def test_rows_above_the_header_are_not_dropped(refusal):
    assert "above its header" in refusal(f"{PIKE}\n{HEADER}\n{PERCH}\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n \n", "empty"),
        (HEADER.encode(), "no rows"),
        (HEADER.encode() + b"\n,,\n\n", "no rows"),
        (gzip.compress(CLEAN.encode())[:-9], "incomplete gzip"),
        (b"PAR1\x15\x04" + bytes(50), "incomplete Parquet"),
        (b"PK\x03\x04" + bytes(50), "incomplete workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "incomplete workbook"),
        (b"%PDF-1.7", "PDF"),
        (b"<!DOCTYPE html><title>Sign in</title>", "web page"),
        (b'[{"species": "Perch"}]', "one object on each line"),
        (CLEAN.replace(",", "~").encode(), "--separator"),
    ],
    ids=range(12),
)
def test_what_is_no_table_is_refused_with_its_cause(refusal, content, cause):
    message = refusal(content)
    assert message.startswith("fish.csv: ") and cause in message


def test_a_stated_separator(read):
    assert read(CLEAN.replace(",", "~"), options={"separator": "~"}).fish == FISH
    assert read(SAVED_AS["aligned"], options={"separator": "space"}).fish == FISH


def test_limits(read, refusal):
    long = "x" * (limits.LINE_BYTES + 1)
    for text in (long, CLEAN + long + "\n" + BODY, HEADER + "\n" + BODY * 20_000 + long):
        assert f"{limits.LINE_BYTES:,} bytes" in refusal(text)
    assert f"{limits.LINE_BYTES:,} bytes" in refusal(gzip.compress(long.encode() * 9))
    wide = ["species", *(f"x{place}" for place in range(limits.COLUMNS))]
    assert f"{limits.COLUMNS:,} columns" in refusal(",".join(wide) + "\nPerch" + ",1" * limits.COLUMNS)
    assert read(",".join(wide[:801]) + "\nPerch" + ",1.5" * 800, sizes=[9]).values == [[1.5] * 800]

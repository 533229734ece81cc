import random

import pytest

from knnbatch.errors import KnnbatchError
from knnbatch.reading.numbers import parse_number


def weights(*cells, separator="\t", header="weight"):
    return "\n".join([f"species{separator}{header}", *(f'Perch{separator}"{cell}"' for cell in cells)])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,250", "242", "30.5"], [1250, 242, 30.5]),
        (["1.250", "242", "30,5"], [1250, 242, 30.5]),
        (["1,250", "0,950"], [1.25, 0.95]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["1,250", "1,234,567"], [1250, 1234567]),
        (["12,34,567.5", "−3", "+.5", "1e3", "7."], [1234567.5, -3, 0.5, 1000, 7]),
        (["20.5", "21.5", "22,5", "1.250"], [20.5, 21.5, 22.5, 1.25]),
    ],
)
def test_a_column_settles_its_own_marks(read, cells, values):
    assert read(weights(*cells)).values == [[value] for value in values]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["1,250", "2,500"], ","),
        (["1,250", "242"], ","),
        (["1.250", "2.500"], ";"),
        (["1.250", "242"], "\t"),
        (["1,250", "0.95", "1.1"], "\t"),
        (["12.345", "23.456", "20,5"], "\t"),
        (["1,250", "300.5", "301.5", "302,5"], "\t"),
    ],
)
def test_a_mark_that_nothing_settles_names_the_setting(refusal, cells, separator):
    message = refusal(weights(*cells, separator=separator))
    assert "--decimal" in message and cells[0] in message and "weight" in message


def test_other_columns_settle_a_mark(read, refusal):
    assert read("species;length;weight\nPerch;20,5;1,250\n").values == [[20.5, 1.25]]
    assert read("species;length;weight\nPerch;20,5;900\nPike;60;1.250\n").values[1] == [60, 1250]
    assert "--decimal" in refusal('species,length,weight\nPerch,20.5,"1,250"\nPike,60.5,"2,500"\n')


def test_the_decimal_setting_decides_and_rejects_what_contradicts_it(read):
    text = weights("1,250", "1.250", "20,5", "20.5")
    point, comma = (read(text, options={"decimal": mark}) for mark in ("point", "comma"))
    assert (point.values, point.faults) == ([[1250], [1.25], [20.5]], [(3, "weight", "20,5")])
    assert (comma.values, comma.faults) == ([[1.25], [1250], [20.5]], [(4, "weight", "20.5")])
    assert "decimal" in point.rejects[0]["reason"]


def test_a_fraction_after_many_whole_numbers(read):
    result = read(
        "id,species,w\n" + "1,Perch,12\n" * 30_000 + "007,Perch,0.4\n", id="id", sizes=(100_000, 999)
    )
    assert (result.ids[-1], result.values[-1], result.rows_read) == ("007", [0.4], 30_001)


def test_a_doubtful_cell_outside_the_sample_is_rejected_not_guessed(read):
    rows = "Perch,12\n" * 10_000
    result = read("species,w\n" + rows + 'Perch,"1,250"\n' + rows * 15, sizes=(100_000, 7777))
    assert result.faults == [(10_001, "w", "1,250")]
    assert "--decimal" in result.rejects[0]["reason"]


@pytest.mark.parametrize(
    "cell",
    [
        "nan",
        "inf",
        "-Infinity",
        "1e999",
        "1_0",
        "0x10",
        "UNK",
        "",
        " ",
        "#DIV/0!",
        "<5",
        "12 in",
        "12²",
        "1½",
        "1.2.3",
        "1,2,3",
        "12 5",
        "10-12",
        "2020-01-05",
        "TRUE",
        "5%",
        ".",
        "-",
        "1e",
    ],
)
def test_what_is_no_number_is_a_reject_with_column_and_value(read, cell):
    result = read(weights("10", cell, "12.5"))
    assert (result.values, result.faults) == ([[10], [12.5]], [(2, "weight", cell)])


@pytest.mark.parametrize(
    ("thousands", "decimal"), [("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ",")]
)
def test_numbers_come_back_to_the_bit(read, thousands, decimal):
    rng = random.Random(thousands + decimal)
    values = [round(rng.choice([1, -1]) * 10 ** rng.uniform(-2, 8), rng.randrange(6)) for _ in range(300)]
    cells = [f"{value:,}".removesuffix(".0").translate({44: thousands, 46: decimal}) for value in values]
    assert read(weights(*cells), sizes=(1000, 11)).values == [[value] for value in values]


def test_missing_codes_and_ranges(read):
    columns = {"Weight": {"missing": [-999, "nd", "0"], "min": 1, "max": 5000}}
    result = read(weights("-999.0", "ND", "0", "0.5", "1", "5000", "5001", "7"), columns=columns)
    assert result.values == [[1], [5000], [7]]
    reasons = [each["reason"] for each in result.rejects]
    assert ["missing" in reason for reason in reasons] == [True, True, True, False, False]
    assert "below 1" in reasons[3] and "above 5000" in reasons[4]


@pytest.mark.parametrize(
    "text",
    [
        "species,Length (mm)\nPerch,254",
        "species,length\n,mm\nPerch,254",
        "species,length\nPerch,254 mm",
        "species,lengthMM\nPerch,254",
        "species,Length in millimetres\nPerch,254",
        "species,TL_mm\nPerch,254",
    ],
)
def test_another_unit_needs_a_factor(read, refusal, text):
    settings = {"features": ["length_cm"], "columns": {"length_cm": {"aliases": ["TL"], "max": 100}}}
    assert '"length_cm" = 0.1' in refusal(text, **settings)
    rules = [
        {"pattern": "other*", "factors": {"length_cm": 5}},
        {"pattern": "FISH*", "factors": {"length_cm": 0.1}},
    ]
    result = read(text, sources=rules, **settings)
    assert result.values == [[25.4]] and "0.1" in result.notices


def test_millimeters_give_the_bits_of_centimeters(read):
    rule = {"pattern": "*", "factors": {"length": 0.1}}
    result = read(weights(*range(1, 999), header="length"), sources=[rule], sizes=[1000])
    assert result.values == [[float(f"{mm // 10}.{mm % 10}")] for mm in range(1, 999)]


def test_a_factor_for_another_unit_is_refused(refusal):
    rule = {"pattern": "*", "factors": {"length": 0.1}}
    assert "2.54" in refusal(weights(10, header="Length (in)"), features=["length_cm"], sources=[rule])


def test_a_factor_for_no_feature_is_refused(refusal):
    assert "'wieght'" in refusal(weights(1), sources=[{"pattern": "*", "factors": {"wieght": 1000}}])


@pytest.mark.parametrize(("header", "wanted"), [("length", "length_cm"), ("Length (cm)", "length")])
def test_a_unit_on_one_side_matches_with_a_notice(read, header, wanted):
    result = read(weights(25.4, header=header), features=[wanted])
    assert result.mapping.features == (wanted,) and "no unit" in result.notices


def test_one_typed_value():
    assert [parse_number(text) for text in (" 25.4", "25,4", "1.250", "1 250", "-1e2")] == [
        25.4,
        25.4,
        1.25,
        1250,
        -100,
    ]
    for text in ("1,250", "nan", "", "1_0", "1e999"):
        with pytest.raises(KnnbatchError, match=repr(text)):
            parse_number(text)

import random
import unicodedata

import numpy as np
import pyarrow as pa
import pytest

from knnbatch.reading.chunk import REJECTS
from knnbatch.reading.labels import label_key, unify
from knnbatch.reading.names import match_name
from knnbatch.reading.settings import Labels


def table(**columns):
    columns = {"species": ["Perch"] * 20, "length": [20.5 + place for place in range(20)], **columns}
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "\n".join(",".join(map(str, row)) for row in rows)


SCATTERED = random.Random(0).sample(range(10, 900), 20)


def test_ids_and_labels_stay_as_typed(read):
    ids, labels = ["1.1", "1.10", "1E5", "#4", "007", "7"], ["T", "F", "yes", "no", "01", "1.0"]
    rows = [f" {id_} ,{label},5" for id_, label in zip(ids, labels, strict=True)]
    result = read("\n".join(["id,label,w", *rows, ",T,5"]), id="id")
    assert (result.ids, result.labels) == ([*ids, None], [*labels, "T"])


def test_missing_labels_name_the_setting_that_keeps_them(read):
    text = "species,w\nNA,10\nPE,NA\nPE,11\n,12\n#REF!,13\nn/a,14\n"
    result = read(text)
    assert result.faults == [
        (1, "species", "NA"),
        (2, "w", "NA"),
        (4, "species", ""),
        (5, "species", "#REF!"),
        (6, "species", "n/a"),
    ]
    assert "missing under [labels]" in result.rejects[0]["reason"]
    assert read(text, labels={"missing": []}).labels == ["NA", "PE", "n/a"]
    assert read(text, labels={"aliases": {"NA": "Nase"}}).labels == ["NA", "PE"]


def test_missing_codes_of_the_label_and_the_id(read):
    columns = {"species": {"missing": ["NO FISH"]}, "tag": {"missing": [0]}}
    result = read("tag,species,w\n0,PE,10\n5,No fish,11\n", id="tag", columns=columns)
    assert (result.ids, result.faults) == ([None], [(2, "species", "No fish")])


@pytest.mark.parametrize(
    "name",
    ["id", "netID", "fishid", "Fish No.", "YEAR", "species code", "sex", "hauljoin", "Unnamed: 0", "Löpnr"],
)
def test_a_column_named_like_an_id_is_left_out_with_a_notice(read, name):
    result = read(table(**{name: SCATTERED}))
    assert result.mapping.features == ("length",) and name in result.notices


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("weight", ["UNK", "", "?", *SCATTERED[3:]]),
        ("weight", ["UNK"] * 12 + SCATTERED[:8]),
        ("lipid", SCATTERED),
        ("gill rakers", SCATTERED),
        ("net weight", SCATTERED),
        ("x2", SCATTERED),
        ("weight", range(1990, 2010)),
        ("time", [value / 7 for value in SCATTERED]),
    ],
)
def test_a_measurement_is_taken(read, name, cells):
    assert read(table(**{name: cells})).mapping.features == ("length", name)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("caught", [2019, 2020] * 10),
        ("n", range(20)),
        ("pit", [985121000000 + value for value in SCATTERED]),
        ("box", [f"{value:04}" for value in SCATTERED]),
        ("set", [4] * 7 + [9] * 7 + [2] * 6),
        ("number of nets", SCATTERED),
        ("girth", [""] * 15 + SCATTERED[:5]),
        ("girth", ["lost"] * 15 + SCATTERED[:5]),
        ("gape", ["lost"] * 12 + SCATTERED[:8]),
    ],
)
def test_a_doubtful_column_asks_for_features(read, refusal, name, cells):
    message = refusal(table(**{name: cells}))
    assert "--features" in message and f"'length', '{name}'" in message
    assert read(table(**{name: cells}), features=["length"]).rejects == []


def test_the_only_column_of_numbers_is_taken_with_its_doubt(read, refusal):
    assert "years" in refusal("label,caught\nPerch,2019\nRoach,2020\n")
    result = read("id,x,label\n1,1000000003,Perch\n2,1000000001,Roach\n")
    assert result.mapping.features == ("x",) and "although 'x'" in result.notices


def test_headers_in_another_case_spacing_or_order(read):
    result = read(
        "Body-Weight ,FISH ID,TotalLength\n110,F1,20.5\n",
        labeled=False,
        id="fish_id",
        features=["total length", "body_weight"],
    )
    assert (result.ids, result.values) == (["F1"], [[20.5, 110]])
    assert result.mapping.features == ("total length", "body_weight")


def test_aliases(read):
    columns = {"length": {"aliases": ["TL"]}, "species": {"aliases": ["Вид"]}}
    for features in (None, ["length"]):
        mapping = read("вид,tl\nОкунь,20.5\n", columns=columns, features=features).mapping
        assert (mapping.label, mapping.features) == ("species", ("length",))


def test_names_that_are_numbers(read):
    result = read("species,400,410\nA,0.1,0.2\nspecies,400,410\nB,400,0.4\n")
    assert (result.mapping.features, result.fish) == (("400", "410"), [("A", 0.1, 0.2), ("B", 400, 0.4)])


def test_each_unit_finds_its_own_column(read):
    assert read("species,length_mm,length_cm\nA,254,25.4\n", features=["Length (cm)"]).values == [[25.4]]


@pytest.mark.parametrize(
    ("header", "settings", "cause"),
    [
        ("species,length,length", {"features": ["length"]}, "More than one"),
        ("species,length,Length", {}, "More than one"),
        ("species,length_mm,length_cm", {"features": ["length"]}, "More than one"),
        ("species,length,girth", {"features": ["length", "weight"]}, "no column 'weight'"),
        ("kind,length,weight", {}, "--label"),
        ("species,length,weight", {"id": "tag"}, "--id"),
        ("species,length,weight", {"id": "length", "features": ["length"]}, "twice"),
        ("species,id,year", {}, "--features"),
    ],
)
def test_columns_that_cannot_be_told(refusal, header, settings, cause):
    assert cause in refusal(f"{header}\nPerch,20,110\n", **settings)


@pytest.mark.parametrize("arguments", [{"labeled": False}, {"id_is_optional": True}])
def test_an_id_that_may_be_absent(read, arguments):
    result = read(table(), id="tag", features=["length"], **arguments)
    assert result.mapping.id is None and "'tag'" in result.notices


def test_late_labels(read):
    result = read("tag,label\nA,m\n\ntag,label\nF2,f\n", id="tag", features=["length"])
    assert (result.mapping.features, result.ids, result.fish) == ((), ["A", "F2"], [("m",), ("f",)])


def test_carried_columns_get_names_of_their_own(read):
    header = "length,Net ID,net_id,Batch ID,label,,,Input Label,LENGTH!"
    result = read(f"{header}\n20,a,b,c,d,,e,f,g\n", labeled=False, features=["length"])
    names = ["net_id", "net_id_2", "input_batch_id", "input_label", "column_7", "input_label_2", "length_2"]
    assert result.carried == [dict(zip(names, "abcdefg", strict=True))]


def test_options_beat_rules_which_beat_the_general_setting(read):
    text, rule = 'species,w\nA,"1,250"\n', {"pattern": "fish.*", "decimal": "comma"}
    general = {"reading": {"decimal": "point"}}
    assert read(text, **general).values == [[1250]]
    assert read(text, sources=[rule], **general).values == [[1.25]]
    assert read(text, sources=[rule], options={"decimal": "point"}, **general).values == [[1250]]


def test_rejecting_moves_rows_with_their_raw_text(opened):
    with opened("id,species,w,note\na,A,1,p\n\nb,B,x,q\nc,C,3.0,r\nd,D,4,s\ne,E,5,t\n", id="id") as delivery:
        chunk = delivery.parts[0].read()
    chunk = chunk.rejecting(np.array([False, True, False, False]), "odd", "w")
    chunk = chunk.rejecting(np.array([True, False, True]), pa.array(["first", "last"]), "id")
    assert (chunk.rows_read, chunk.rows.tolist(), chunk.values.tolist()) == (5, [4], [[4]])
    assert [each.to_pylist() for each in (chunk.ids, chunk.labels, chunk.carried["note"])] == [
        ["d"],
        ["D"],
        ["s"],
    ]
    assert chunk.rejects.schema == REJECTS
    assert [tuple(each.values()) for each in chunk.rejects.to_pylist()] == [
        (1, "id", "a", "first", "a,A,1,p"),
        (2, "w", "x", "w is not a finite number", "b,B,x,q"),
        (3, "w", "3", "odd", "c,C,3.0,r"),
        (5, "id", "e", "last", "e,E,5,t"),
    ]


def test_match_name():
    names = ["Weight(g)", "length_cm", "d+", "d-", "Längd"]
    asked = [
        "weight",
        "WEIGHT （G）",
        "Length",
        "length_mm",
        "d-",
        "d",
        unicodedata.normalize("NFD", "längd"),
        "x",
    ]
    found = ["Weight(g)", "Weight(g)", "length_cm", None, "d-", None, "Längd", None]
    assert [match_name(name, names) for name in asked] == found


def test_spellings_of_one_label():
    same = ["Särki", "SÄRKI ", unicodedata.normalize("NFD", "särki"), "Ｓärki", "Särki.", '"Särki']
    assert len(set(map(label_key, same))) == 1
    assert len(set(map(label_key, ["Sarki", "Särki", "1", "1.", "01", "A+", "A-"]))) == 7


def test_unify_takes_the_known_spelling_then_the_most_frequent():
    counts = {"YCT": 5, "Yct": 2, "yct": 5, "BKT": 1, "brook": 9}
    settings = Labels(aliases={"Brook": "brookie", "Brookie": "BKT"})
    labels, notices = unify(counts, [], settings)
    assert labels == {"YCT": "YCT", "Yct": "YCT", "yct": "YCT", "BKT": "BKT", "brook": "BKT"}
    assert len(notices) == 2 and "7 rows" in notices[1]
    assert unify(dict(reversed(counts.items())), [], settings) == (labels, notices)
    assert unify(counts, ["yCt"], settings)[0]["YCT"] == "yCt"
    assert unify({"a": 1, "b": 1}, [], Labels(aliases={"a": "b", "b": "a"}))[0] == {"a": "a", "b": "a"}

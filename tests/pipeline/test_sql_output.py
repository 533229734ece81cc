import csv
import io
import json
import subprocess

import pytest
from driving import COMMAND


def as_csv(user, query):
    return list(csv.reader(io.StringIO(user.runs("sql", query, "--format", "csv").out, newline="")))


def as_json(user, query):
    return json.loads(user.runs("sql", query, "--format", "json").out, parse_constant=pytest.fail)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"])
def test_csv_keeps_formulas_as_text(user, text):
    assert as_csv(user, f"""SELECT '{text}' AS "{text}" """) == [[f"'{text}"]] * 2


def test_csv_leaves_numbers_and_other_text_alone(user):
    query = """SELECT -5.5 a, -1::SMALLINT b, '-7' c, 'x,"y"\nz' d, NULL e, [-1, 2] f, '도미' g, 'x;=1' g"""
    assert as_csv(user, query) == [
        list("abcdefgg"),
        ["-5.5", "-1", "-7", 'x,"y"\nz', "", "[-1, 2]", "도미", "x;=1"],
    ]
    assert as_csv(user, "SELECT 1 AS a WHERE false") == [["a"]]


def test_json_is_one_array_of_objects(trained):
    trained.runs("score", trained.saves("q.csv", "length,weight / 30,600"))
    (row,) = as_json(trained, "FROM predictions")
    assert (row["vote_fractions"], row["neighbor_ids"][:2], row["source_id"]) == (
        {"Bream": 1},
        [15, 16],
        None,
    )
    assert as_json(trained, "FROM rejects") == []
    assert as_json(trained, "SELECT 'nan'::DOUBLE AS a, 2 AS a") == [{"a": None, "a_1": 2}]
    assert [row["n"] for row in as_json(trained, "FROM range(25000) t(n) ORDER BY n DESC")] == list(
        range(24999, -1, -1)
    )
    assert {"name": "models"} in as_json(trained, "SHOW TABLES")
    assert as_json(trained, "-- A comment.\nDESCRIBE models;")[0]["column_name"] == "model_version"


@pytest.mark.parametrize("format", ["table", "csv", "json"])
@pytest.mark.parametrize("query", ["SELEC 1", "FROM nowhere", "SELECT label::INT FROM training_samples"])
def test_a_wrong_query_gets_a_message(trained, query, format):
    assert "The query failed" in trained.is_refused("sql", query, "--format", format)


def test_a_closed_pipe_is_no_crash(trained):
    command = [*COMMAND, "sql", "FROM range(1000000)", "--format", "csv", "-w", trained.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()
        assert process.stderr.read() == b""

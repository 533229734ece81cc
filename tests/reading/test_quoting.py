import csv
import io
import random

import pytest

from knnbatch.reading.dialect import Dialect


@pytest.mark.parametrize("seed", range(24))
def test_what_the_csv_module_writes_comes_back(read, seed):
    rng = random.Random(seed)
    signs = ["a", "ä", "魚", " ", ",", ";", "\t", '"', "\n", "\r\n", "#", "\x1f\x1e", "'", "\\"]
    share = rng.choice([0.1, 1])

    def note():
        return "x" + "".join(rng.choices(signs, k=rng.randrange(12))) + "x" if rng.random() < share else "x"

    rows = [
        {"note": note(), "species": note(), "length": rng.randrange(999) / 10, "more": note()}
        for _ in range(40)
    ]
    file = io.StringIO()
    writer = csv.DictWriter(
        file,
        rng.sample(list(rows[0]), 4),
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    )
    writer.writeheader()
    writer.writerows(rows)
    result = read(file.getvalue(), sizes=(1000, 1, 7))
    assert result.fish == [(row["species"], row["length"]) for row in rows]
    assert result.carried == [{"note": row["note"], "more": row["more"]} for row in rows]


@pytest.mark.parametrize("seed", range(24))
def test_stray_quotes_swallow_no_row(read, seed):
    rng = random.Random(seed)
    notes = rng.choices(['"', '"torn fin', '12" net', 'torn fin"', '"big" one', "", "fine"], k=30)
    rows = [[f"F{place}", "Perch", f"{place}.5"] for place in range(30)]
    at = rng.randrange(4)
    lines = [
        ",".join([*row[:at], note, *row[at:]])
        for row, note in zip([["id", "species", "length"], *rows], ["note", *notes], strict=True)
    ]
    result = read("\n".join(lines), id="id")
    assert result.values == [[place + 0.5] for place in range(30)]
    assert [row["note"] or "" for row in result.carried] == notes


@pytest.mark.parametrize("seed", range(40))
def test_the_size_of_parts_changes_nothing_in_a_jumble(read, seed):
    rng = random.Random(seed)
    signs = ['"', '"', ",", ",", "\n", "\r", " ", "7", "1.5", "a", "\ufeff", "Perch,2,x\n", ",3,"]
    text = "species,length,note\nPerch,1.5,x\n" + "".join(rng.choices(signs, k=150))
    result = read(text, features=["length"], options={"decimal": "point"}, sizes=(1000, 1, 2, 5))
    assert result.fish[0] == ("Perch", 1.5)


def test_the_fast_way_agrees_with_the_slow_way_wherever_it_is_taken():
    rng, dialect, taken = random.Random(0), Dialect(",", 2), 0
    for _ in range(3000):
        fields = ["".join(rng.choices('"""a ,\n', k=rng.randrange(5))) for _ in range(2)]
        data = ("x" * rng.randrange(50, 64) + ",y\n" + ",".join(fields)).encode()
        if (columns := dialect.regular_columns(data)) is not None:
            slow = [row for row in dialect.fields(dialect.rows(data)).to_pylist() if row != [""]]
            assert [
                list(row) for row in zip(*(column.to_pylist() for column in columns), strict=True)
            ] == slow
            taken += b'"' in data
    assert taken > 100


def test_a_reject_keeps_its_row_as_it_came(read):
    row = ' Perch ,"UNK","two\r\nlines, ""quoted"""'
    result = read(f"species,length,note\r\nPike,41,\r\n\r\n{row}\r\nPike,42,\r\n")
    assert [(each["source_row"], each["raw_row"]) for each in result.rejects] == [(2, row)]


def test_rows_that_all_span_lines_are_still_cut_into_parts(opened):
    with opened("species,note,length\n" + 'Perch,"a\nb",20\n' * 500, chunk_rows=100) as delivery:
        counts = [part.count() for part in delivery.parts]
    assert sum(counts) == 500 and max(counts) <= 120

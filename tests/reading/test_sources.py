import os
import subprocess
import sys

import pyarrow as pa
import pytest

from knnbatch.errors import KnnbatchError
from knnbatch.reading.sources import gather, is_temporary


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"species,length\n{name},1\n")


def names(inputs):
    return [source.name for source in gather(inputs)]


@pytest.mark.parametrize("name", ["a[1].csv", "species=x/a.csv", "O'Neil/a.csv", "魚 (2)/*.csv", "~$a.csv"])
def test_the_named_file_is_read_unchanged(read, tmp_path, name):
    make(tmp_path, name, "a1.csv")
    assert read(tmp_path / name).labels == [name]


def test_folders_and_globs_are_sorted_and_skip_temporary_files(tmp_path):
    folder = tmp_path / "in[1]"
    make(folder, "b.csv", "a.csv", "c/d.csv", ".e.csv", "~$f.csv", "g.csv.part", "w/knnbatch.toml", "w/x.tsv")
    (folder / "loop").symlink_to(folder)
    assert names(folder) == ["a.csv", "b.csv", "d.csv"]
    assert names([str(folder / "*.csv"), folder / "c"]) == ["a.csv", "b.csv", "d.csv"]
    assert is_temporary("Thumbs.db") and not is_temporary("partial.csv")


def test_an_input_that_is_not_there_fails_alone(tmp_path):
    make(tmp_path, "a.csv")
    (tmp_path / "empty").mkdir()
    os.mkfifo(tmp_path / "pipe")
    *bad, good = gather([tmp_path / name for name in ("b.csv", "*.tsv", "empty", "pipe", "a.csv/x", "a.csv")])
    for source in bad:
        with pytest.raises(KnnbatchError, match=source.name.replace("*", ".")):
            source.content_hash()
    assert len(bad) == 5 and good.path == tmp_path / "a.csv" and good.content_hash()


def test_what_is_no_input():
    with pytest.raises(KnnbatchError, match="dict"):
        gather({"length": [1]})


def test_the_hash_follows_the_bytes_and_the_signature_the_file(tmp_path):
    contents = {"a": bytes(9 << 20), "b": bytes(9 << 20), "c": bytes((9 << 20) - 1) + b"x", "d": b""}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    sources = gather(tmp_path)
    a, b, c, d = (source.content_hash() for source in sources)
    assert a == b and len({a, c, d}) == 3
    before = sources[3].signature()
    (tmp_path / "d").write_text("x")
    assert sources[3].signature() != before


def test_the_hash_of_a_table_follows_its_values_not_its_chunks():
    table = pa.table({"a": ["x", None, "yz"], "b": [1.5, 2.5, None]})
    same = [
        table,
        pa.concat_tables([table[:1], table[1:]]),
        pa.concat_tables([table] * 2).combine_chunks()[3:],
    ]
    others = [
        table.rename_columns(["a", "c"]),
        table.set_column(0, "a", [["xy", None, "z"]]),
        table.set_column(0, "a", [["x", "yz", None]]),
        table.set_column(1, "b", [[1.5, 2.5, 0.0]]),
    ]
    assert len({source.content_hash() for source in gather(same)}) == 1
    assert len({source.content_hash() for source in gather(same + others)}) == 5


def test_a_file_that_vanishes_or_shrinks_is_a_refusal(opened, tmp_path):
    with opened("species,length\nPerch,20\n") as delivery:
        (tmp_path / "fish.csv").write_text("species")
        with pytest.raises(KnnbatchError, match="shrank"):
            delivery.parts[0].read()
        (tmp_path / "fish.csv").unlink()
        with pytest.raises(KnnbatchError, match="does not exist"):
            delivery.parts[0].read()


def test_reading_a_csv_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.csv").write_text('species;length\n"Perch";20,5\n\nPike;x;y\nPike;\n')
    script = """
import pathlib, sys
from knnbatch.reading import delivery, settings, sources
(source,) = sources.gather("a.csv")
wanted = settings.FileSettings(features=["length"])
file = delivery.open_delivery(source, wanted, labeled=True, scratch=pathlib.Path(), chunk_rows=9)
print(len(file.parts[0].read().rejects), {"pandas", "duckdb", "python_calamine", "numba"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout == "2 set()\n"

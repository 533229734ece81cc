"""Reading a large CSV of simulated fish, against DuckDB's typed read_csv with equal threads.

Each side runs in a process of its own and hands every row to Python as Arrow or NumPy data.
"""

import argparse
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.data import simulated_fish
from benchmarks.tables import print_table
from knnbatch.reading.delivery import Part, open_delivery
from knnbatch.reading.settings import FileSettings
from knnbatch.reading.sources import gather
from knnbatch.threads import cores, in_order

CHUNK_ROWS = 100_000
NAMES = pa.array(["Bream", "Parkki", "Perch", "Pike", "Roach", "Smelt", "Whitefish"])


def write_fish(path: Path, rows: int, features: int, quoting: str) -> None:
    with path.open("wb") as file:
        for start in range(0, rows, 1_000_000):
            values, labels = simulated_fish(min(1_000_000, rows - start), features, start, rounded=True)
            numbers = pa.array(np.arange(start, start + len(labels))).cast(pa.string())
            columns = {
                "fish_id": pc.binary_join_element_wise("F", numbers, ""),
                "species": NAMES.take(labels),
            }
            columns |= {f"x{place}": values[:, place] for place in range(features)}
            options = pyarrow.csv.WriteOptions(include_header=start == 0, quoting_style=quoting)
            pyarrow.csv.write_csv(pa.table(columns), file, options)


def with_knnbatch(path: Path, features: int, threads: int) -> int:
    settings = FileSettings(id="fish_id")
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_delivery(
            gather(path)[0], settings, labeled=True, scratch=Path(scratch), chunk_rows=CHUNK_ROWS
        ) as file,
    ):
        return sum(len(chunk.values) for chunk in in_order(Part.read, file.parts, threads))


def with_duckdb(path: Path, features: int, threads: int) -> int:
    types = {"fish_id": "VARCHAR", "species": "VARCHAR"} | {
        f"x{place}": "DOUBLE" for place in range(features)
    }
    database = duckdb.connect(config={"threads": threads})
    database.execute("SET enable_progress_bar = false")
    rows = database.sql(f"FROM read_csv('{path}', header = true, auto_detect = false, columns = {types})")
    return sum(batch.num_rows for batch in rows.to_arrow_reader(batch_size=CHUNK_ROWS))


def measured(read: Callable[[Path, int, int], int], *arguments: object) -> tuple[int, float, int]:
    """The rows, the best seconds of three and the peak megabytes."""
    process, peak, done = psutil.Process(), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak[0] = max(peak[0], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        rows = read(*arguments)
        times.append(time.perf_counter() - start)
    done.set()
    return rows, min(times), peak[0] >> 20


def results(rows: int, threads: int) -> Iterator[list[object]]:
    cases = [(rows // 5, 2, "none"), (rows, 2, "none"), (rows, 2, "needed"), (rows, 6, "none")]
    for size, features, quoting in cases:
        with tempfile.TemporaryDirectory() as folder:
            path, found = Path(folder) / "fish.csv", []
            write_fish(path, size, features, quoting)
            for read in (with_knnbatch, with_duckdb):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    found.append(process.submit(measured, read, path, features, threads).result())
        (ours, seconds, memory), (theirs, peer_seconds, peer_memory) = found
        if not ours == theirs == size:
            raise RuntimeError(f"of {size} rows, knnbatch read {ours} and DuckDB {theirs}")
        quoted = "no" if quoting == "none" else "yes"
        yield [
            f"{size:,}",
            features,
            quoted,
            seconds,
            peer_seconds,
            seconds / peer_seconds,
            memory,
            peer_memory,
        ]


def main(rows: int = 10_000_000, threads: int = cores()) -> None:
    print_table(
        f"Reading a clean CSV of simulated fish, {threads} threads",
        [
            "rows",
            "features",
            "text in quotes",
            "knnbatch s",
            "DuckDB s",
            "time ratio",
            "knnbatch MB",
            "DuckDB MB",
        ],
        results(rows, threads),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--threads", type=int, default=cores())
    main(**vars(parser.parse_args()))

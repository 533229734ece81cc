"""Whole processes, timed, on files of simulated fish."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.data import SPECIES, simulated_fish

KNNBATCH = (sys.executable, "-m", "knnbatch")
_BLOCK_ROWS = 1_000_000
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  #: Peak resident memory.


def timed(*command: object) -> Cost:
    os.sync()  # No process pays for the writes of the one before.
    ran = subprocess.run([sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True)
    if ran.returncode:
        raise RuntimeError(f"{command} failed: {ran.stderr}")
    return Cost(*map(float, ran.stdout.split()))


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="knnbatch-bench-") as folder:
        yield Path(folder)


def write_fish(
    path: Path, rows: int, features: int, seed: int, *, labeled: bool = False, rounded: bool = False
) -> Path:
    """Parquet or CSV, by the suffix."""
    names, writer = pa.array([f"species {number}" for number in range(SPECIES)]), None
    for block, start in enumerate(range(0, rows, _BLOCK_ROWS)):
        values, labels = simulated_fish(
            min(_BLOCK_ROWS, rows - start), features, 1000 * seed + block, rounded
        )
        columns = dict(zip(feature_names(features), np.ascontiguousarray(values.T), strict=True))
        table = pa.table(columns | ({"species": names.take(labels)} if labeled else {}))
        writer = writer or (pa.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter)(
            path, table.schema
        )
        writer.write_table(table)
    if writer:
        writer.close()
    return path


def feature_names(features: int) -> list[str]:
    return [f"x{number}" for number in range(features)]


def trained(workspace: Path, training: Path, features: int) -> Path:
    """A workspace whose live model is k=5."""
    timed(*KNNBATCH, "ingest", training, "--features", ",".join(feature_names(features)), "-w", workspace)
    timed(*KNNBATCH, "train", "--k", 5, "-w", workspace)
    return workspace


def scored(workspace: Path, *arguments: object, repeats: int = 1) -> Cost:
    """The least cost of `knnbatch score` in fresh copies of a workspace. The last copy stays, as "scored"."""
    costs, copy = [], workspace.with_name("scored")
    for _ in range(repeats):
        shutil.rmtree(copy, ignore_errors=True)
        costs.append(timed(*KNNBATCH, "score", *arguments, "-w", shutil.copytree(workspace, copy)))
    return min(costs)

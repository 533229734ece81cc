"""The report's time and size, on simulated fish: with many predictions, and with many batches."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import simulated_fish
from benchmarks.tables import print_table
from knnbatch import Workspace


def _file(folder: Path, rows: int, seed: int, labeled: bool = False) -> Path:
    values, labels = simulated_fish(rows, 2, seed)
    columns = {"length": values[:, 0], "weight": values[:, 1]} | ({"species": labels} if labeled else {})
    pq.write_table(pa.table(columns), path := folder / f"fish-{seed}.parquet")
    return path


def _scored(folder: Path, rows: int) -> Workspace:
    workspace = Workspace(folder / f"workspace-{rows}")
    workspace.ingest(_file(folder, 100_000, 0, labeled=True))
    workspace.train(5)
    workspace.score(_file(folder, rows, 1))
    return workspace


def _grow(workspace: Workspace, batches: int) -> None:
    """Publish copies of the scored batch under new numbers, which is quicker than scoring as many files."""
    layout = workspace.layout
    tables = {path.name: pq.read_table(path) for path in layout.folder("batches", 2).glob("*.parquet")}
    for number in range(layout.numbers("batches")[-1] + 1, batches + 1):
        (folder := layout.folder("batches", number)).mkdir()
        for name, table in tables.items():
            for column in {"entry", "batch_id"} & set(table.column_names):
                table = table.set_column(
                    table.column_names.index(column), column, pa.repeat(number, len(table))
                )
            pq.write_table(table, folder / name, store_schema=False)


def _measured(case: str, workspace: Workspace) -> tuple[object, ...]:
    """The best of three runs, after a night that brings the workspace up to date."""
    workspace.nightly()
    best = []
    for job in (workspace.report, workspace.nightly):
        times = []
        for _ in range(3):
            wall, cpu = time.perf_counter(), time.process_time()
            job()
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        best += min(times)
    return case, *best, workspace.layout.report.stat().st_size // 1000


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    workspace = _scored(folder, 1000)
    for batches in (10, 1000):
        _grow(workspace, batches)
        yield _measured(f"{batches:,} batches of 1,000 rows", workspace)
    shutil.rmtree(workspace.path)
    yield _measured("10 million predictions in one batch", _scored(folder, 10_000_000))


def main() -> None:
    header = ("case", "report s", "report CPU s", "empty night s", "empty night CPU s", "report kB")
    with TemporaryDirectory() as folder:
        print_table("The report, on 100,000 simulated fish, without start-up", header, _rows(Path(folder)))


if __name__ == "__main__":
    main()

"""Scoring on a Dask scheduler with one and with two worker processes of one thread each."""

import logging
from collections.abc import Iterator

from distributed import LocalCluster

from benchmarks.processes import scored, scratch, trained, write_fish
from benchmarks.tables import print_table
from knnbatch import Workspace

ROWS, FEATURES = 20_000_000, 6
_DIGEST = "SELECT sum(hash(source_row, vote_fractions, neighbor_ids, neighbor_distances)) FROM predictions"


def main() -> None:
    title = f"Dask: {ROWS:,} rows of {FEATURES} features against 100,000"
    print_table(title, ["", "seconds", "speed beside one worker"], _runs())


def _runs() -> Iterator[list[object]]:
    with scratch() as folder:
        training = write_fish(folder / "t.parquet", 100_000, FEATURES, 1, labeled=True)
        workspace, new = (
            trained(folder / "trained", training, FEATURES),
            write_fish(folder / "new.parquet", ROWS, FEATURES, 2),
        )
        seconds = {"no Dask, all cores": scored(workspace, new, repeats=2).seconds}
        expected = Workspace(folder / "scored").connect().sql(_DIGEST).fetchall()
        for name, workers in (("one worker", 1), ("two workers", 2)):
            options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
            with LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster:
                seconds[name] = scored(
                    workspace, new, "--dask-address", cluster.scheduler_address, repeats=2
                ).seconds
            assert Workspace(folder / "scored").connect().sql(_DIGEST).fetchall() == expected
        for name, taken in seconds.items():
            yield [name, taken, seconds["one worker"] / taken]


if __name__ == "__main__":
    main()

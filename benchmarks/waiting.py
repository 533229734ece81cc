"""What people wait for: small commands, and nights in a workspace with a long history."""

import sys
from itertools import count
from pathlib import Path

from benchmarks.processes import KNNBATCH, scored, scratch, timed, trained, write_fish
from benchmarks.tables import print_table
from knnbatch import Workspace

REPEATS = 5
_NIGHT = (
    sys.executable,
    "-c",
    "import knnbatch, sys; assert knnbatch.Workspace(sys.argv[1]).nightly().is_ok",
)
_COUNT = (*KNNBATCH, "sql", "SELECT count(*) FROM predictions", "-w")


def main() -> None:
    with scratch() as folder:
        workspace = trained(
            folder / "trained", write_fish(folder / "t.parquet", 100_000, 2, 1, labeled=True), 2
        )
        score = scored(workspace, write_fish(folder / "new.csv", 100, 2, 2), repeats=REPEATS).seconds
        rows = [["--help", _least(*KNNBATCH, "--help")], ["sql", _least(*_COUNT, folder / "scored")]]
        print_table(
            "Small commands", ["command", "seconds"], [*rows, ["score, 100 rows against 100,000", score]]
        )
    header = ["earlier batches", "empty night, s", "one-file night, s", "count over predictions, s"]
    print_table("Nights, with the report and without Prefect's start", header, map(_history, (10, 1000)))


def _history(batches: int) -> list[object]:
    seeds = count(2)

    def drop(workspace: Path) -> None:
        write_fish(
            workspace / "inbox" / "unlabeled" / f"{(seed := next(seeds))}.csv", 500, 2, seed, rounded=True
        )

    def one_file_night() -> float:
        drop(workspace)
        return timed(*_NIGHT, workspace).seconds

    with scratch() as folder:
        workspace = trained(folder / "trained", write_fish(folder / "t.parquet", 5000, 2, 1, labeled=True), 2)
        with (workspace / "knnbatch.toml").open("a") as settings:
            settings.write("\n[nightly]\nsettle_seconds = 0\n")
        for _ in range(batches):
            drop(workspace)
        assert Workspace(workspace).nightly().is_ok
        nights = _least(*_NIGHT, workspace), min(one_file_night() for _ in range(REPEATS))
        return [f"{batches:,}", *nights, _least(*_COUNT, workspace)]


def _least(*command: object) -> float:
    return min(timed(*command).seconds for _ in range(REPEATS))


if __name__ == "__main__":
    main()

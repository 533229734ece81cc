"""How time and memory grow with the rows, and on data that is hard on a tree."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import simulated_fish
from benchmarks.processes import KNNBATCH, scored, scratch, timed, trained, write_fish
from benchmarks.tables import print_table

MILLION = 1_000_000


def main() -> None:
    print_table("Scoring against 100,000 rows of 2 features", ["rows", "seconds", "peak MB"], _scoring())
    header = ["labeled rows", "ingest, s", "train --k 5, s", "train, s", "peak MB"]
    print_table("Ingest and train, 2 features", header, map(_training, (MILLION, 10 * MILLION)))
    header = ["training rows", "queries", "train --k 5, s", "score, s", "peak MB"]
    print_table("A million training rows and a million queries", header, _hard_cases())


def _scoring() -> Iterator[list[object]]:
    with scratch() as folder:
        workspace = trained(
            folder / "trained", write_fish(folder / "t.parquet", 100_000, 2, 1, labeled=True), 2
        )
        for rows in (10 * MILLION, 100 * MILLION):
            cost = scored(workspace, write_fish(folder / "new.parquet", rows, 2, 2))
            yield [f"{rows:,}", cost.seconds, round(cost.megabytes)]


def _training(rows: int) -> list[object]:
    with scratch() as folder:
        steps = [
            ("ingest", write_fish(folder / "t.parquet", rows, 2, 1, labeled=True)),
            ("train", "--k", 5),
            ("train",),
        ]
        costs = [timed(*KNNBATCH, *step, "-w", folder / "workspace") for step in steps]
        return [f"{rows:,}", *(cost.seconds for cost in costs), round(max(cost.megabytes for cost in costs))]


def _hard_cases() -> Iterator[list[object]]:
    (fish, labels), (new, _) = simulated_fish(MILLION, 2, 1), simulated_fish(MILLION, 2, 2)
    queries = {"ordinary": new, "1,000 times too large": new * 1e3, "10⁹ times too large": new * 1e9}
    for name, values in (("ordinary", fish), ("all identical", np.ones_like(fish))):
        with scratch() as folder:
            workspace, training, path = folder / "trained", folder / "t.parquet", folder / "new.parquet"
            pq.write_table(pa.table({"species": labels, "x0": values[:, 0], "x1": values[:, 1]}), training)
            timed(*KNNBATCH, "ingest", training, "--features", "x0,x1", "-w", workspace)
            train = timed(*KNNBATCH, "train", "--k", 5, "-w", workspace)
            for kind, asked in list(queries.items())[: None if name == "ordinary" else 1]:
                pq.write_table(pa.table({"x0": asked[:, 0], "x1": asked[:, 1]}), path)
                cost = scored(workspace, path, "--accept")
                yield [name, kind, train.seconds, cost.seconds, round(cost.megabytes)]


if __name__ == "__main__":
    main()

"""`knnbatch score` as a whole process, beside the same job scripted on the peers."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pandas as pd

from benchmarks.data import REAL_DATA
from benchmarks.processes import KNNBATCH, scored, scratch, timed, trained, write_fish
from benchmarks.tables import print_table
from knnbatch import Workspace

HERE = Path(__file__).parent
TRAINING_ROWS, ROWS, REPEATS = 100_000, 10_000_000, 3
_FLOW = """
from knnbatch.flows import pipeline, server
import sys
with server.api():
    assert pipeline.score(sys.argv[1], sys.argv[2], return_state=True).is_completed()
"""


def main() -> None:
    header = [
        "features",
        "values",
        "knnbatch, s",
        "scikit-learn",
        "pykdtree",
        "floor",
        "from CSV",
        "as a flow",
    ]
    shapes = (_shape(features, rounded) for features, rounded in ((2, False), (6, False), (2, True)))
    print_table(
        f"Scoring {ROWS:,} rows against {TRAINING_ROWS:,}: times as multiples of ours", header, shapes
    )
    if REAL_DATA.is_dir():
        header = ["", "ingest, s", "train, s", "score, s", "all, s", "accuracy, %"]
        print_table("NOAA survey: k=5 on 80%, scoring the rest", header, _survey())


def _shape(features: int, rounded: bool) -> list[object]:
    with scratch() as folder:
        training = write_fish(
            folder / "training.parquet", TRAINING_ROWS, features, 1, labeled=True, rounded=rounded
        )
        table = write_fish(folder / "new.parquet", ROWS, features, 2, rounded=rounded)
        workspace, output = trained(folder / "trained", training, features), folder / "peer.parquet"
        script = (sys.executable, HERE / "peer_script.py")
        # Ours and the nearer peer take turns, so that a noisy minute falls on both.
        turns = [
            (scored(workspace, table), timed(*script, "pykdtree", training, table, output))
            for _ in range(REPEATS)
        ]
        ours, pykdtree = (min(costs).seconds for costs in zip(*turns, strict=True))
        _check(folder / "scored", output)
        (folder / "floor").mkdir()
        chunk = min((folder / "scored").glob("batches/*/predictions-*"))
        floor = min(
            timed(sys.executable, HERE / "floor_script.py", chunk, table, folder / "floor") for _ in range(2)
        )
        sklearn = timed(*script, "scikit-learn", training, table, output)
        text = scored(
            workspace, write_fish(folder / "new.csv", ROWS, features, 2, rounded=rounded), repeats=2
        )
        os.environ["PREFECT_HOME"] = str(folder / "prefect")
        flow = min(
            timed(sys.executable, "-c", _FLOW, table, shutil.copytree(workspace, folder / f"flow{attempt}"))
            for attempt in range(2)
        )
        ratios = (seconds / ours for seconds in (sklearn.seconds, pykdtree, floor.seconds, text.seconds))
        return [
            features,
            "rounded" if rounded else "unrounded",
            ours,
            *ratios,
            f"+{flow.seconds - ours:.1f} s",
        ]


def _check(workspace: Path, peer_output: Path) -> None:
    """The distances agree on every row, and so do the labels wherever no tie rule has a say."""
    with Workspace(workspace).connect() as views:
        views.read_parquet(str(peer_output)).create_view("peer")
        (count, far, different) = views.sql(
            """
            SELECT
                count(*),
                count(*) FILTER (list_distance(ours.neighbor_distances, peer.neighbor_distances) > 1e-9),
                count(*) FILTER (
                    ours.voter_count = 5 AND NOT ours.is_tie AND ours.predicted_label <> peer.predicted_label
                )
            FROM predictions AS ours JOIN peer USING (source_row)
            """
        ).fetchall()[0]
    assert (count, far, different) == (ROWS, 0, 0), (count, far, different)


def _survey() -> Iterator[list[object]]:
    accuracy = "SELECT 100 * avg((predicted_label = common_name)::INTEGER) FROM "
    with scratch() as folder:
        survey = pd.read_csv(REAL_DATA / "noaa_survey.csv.gz").sample(frac=1, random_state=0)
        training, new, output = folder / "training.csv", folder / "new.csv", folder / "peer.parquet"
        survey.iloc[: len(survey) * 4 // 5].to_csv(training, index=False)
        survey.iloc[len(survey) * 4 // 5 :].to_csv(new, index=False)
        ingest = ("ingest", training, "--label", "common_name", "--features", "length_mm,weight_g")
        for workspace in (folder / "warm-up", folder / "workspace"):
            steps = (ingest, ("train", "--k", 5), ("score", new))
            seconds = [timed(*KNNBATCH, *step, "-w", workspace).seconds for step in steps]
        right = Workspace(workspace).connect().sql(accuracy + "predictions").fetchall()[0][0]
        yield ["knnbatch, three commands", *seconds, sum(seconds), right]
        peer = min(timed(sys.executable, HERE / "survey_script.py", training, new, output) for _ in range(2))
        yield [
            "scikit-learn script",
            "",
            "",
            "",
            peer.seconds,
            duckdb.sql(f"{accuracy} '{output}'").fetchall()[0][0],
        ]


if __name__ == "__main__":
    main()

"""A workspace of each format opens whole, and work goes on in it.

Run this file to store one in the current format. Its fish are simulated.
"""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from driving import LABELED, UNLABELED, User, catch, unlabeled

from knnbatch.store.layout import FORMAT
from knnbatch.store.views import VIEWS

STORED = Path(__file__).parent / "workspaces"
SEASON, TRIP = catch(60, 1), catch(12, 2)
ANSWERS = "SELECT source_id, predicted_label, vote_fractions, neighbor_ids, is_unfamiliar FROM predictions"


def lines(user, query):
    rows = json.loads(user.runs("sql", query, "--format", "json").out)
    return sorted(rows, key=json.dumps)


def live_a_little(user):
    """Leave a row in every view."""
    season = [[*row[:1], "Smelt", *row[2:]] if number == 0 else row for number, row in enumerate(SEASON)]
    user.sets("[nightly]\nsettle_seconds = 0")
    user.runs("ingest", user.saves("season.csv", LABELED, season), "--id", "fish_id")
    user.runs("train", "--k", 4)
    user.drops("unlabeled/trip.csv", UNLABELED, [*unlabeled(TRIP), ["bad", "?", 1], ["far", 300, 2]])
    assert user.workspace.nightly().is_ok
    in_mm = [[name, 10 * length, weight] for name, length, weight in unlabeled(catch(12, 3))]
    user.is_refused("score", user.saves("mm.csv", UNLABELED, in_mm))
    user.runs(
        "relabel", user.value("SELECT min(neighbor_ids[1]) FROM predictions"), "--exclude", "--reason", "x"
    )
    user.runs("ingest", user.saves("lab.csv", "fish_id,species", [row[:2] for row in TRIP[:4]]))
    user.runs("train", "--metric", "within-class", "--log")
    user.runs("rollback")


@pytest.fixture(params=range(1, FORMAT + 1))
def heir(request, user):
    shutil.unpack_archive(STORED / f"format-{request.param}.zip", user.folder)
    return user


def test_every_view_holds_what_it_held(heir):
    for view, expected in json.loads((heir.folder / "views.json").read_bytes()).items():
        columns = ", ".join(f'"{name}"' for name in expected[0])
        assert lines(heir, f"SELECT {columns} FROM {view}") == expected, view


def test_its_files_are_known_again_and_its_model_answers_as_it_did(heir):
    answers, batches = lines(heir, ANSWERS), heir.value("SELECT count(*) FROM batches")
    assert "nothing to do" in heir.runs("ingest", heir.folder / "season.csv").out
    assert heir.json("explain", TRIP[0][0])["model_version"] == 1
    with (trip := heir.root / "inbox" / "unlabeled" / "trip.csv").open("a") as file:
        file.write("late,30,470\n")
    heir.runs("score", trip)
    assert heir.value("SELECT max(replaced_by) FROM batches") == batches + 1
    assert lines(heir, f"{ANSWERS} WHERE source_id <> 'late'") == answers
    heir.runs("train", "--k", 3)
    heir.runs("report")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        live_a_little(founder := User(Path(folder)))
        founder.workspace.layout.report.unlink()  # It names the folder that it was written in.
        views = {view: lines(founder, f"FROM {view}") for view in VIEWS if "." not in view}
        (founder.folder / "views.json").write_text(json.dumps(views))
        shutil.make_archive(str(STORED / f"format-{FORMAT}"), "zip", folder)

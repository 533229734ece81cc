import json
import os
import threading
import time

import pytest
from driving import LABELED, UNLABELED, catch, unlabeled

from knnbatch.reading.sources import Source

COUNT = "SELECT count(*) FROM predictions"


@pytest.fixture(autouse=True)
def without_the_report(monkeypatch):
    monkeypatch.setattr("knnbatch.nightly.run.write_report", lambda *_: None)


@pytest.fixture
def lake(user):
    user.sets('id = "fish_id"\n[training]\nk = 5\n[nightly]\nsettle_seconds = 0')
    user.drops("labeled/first.csv", LABELED, catch(150, 1))
    assert user.workspace.nightly().is_ok
    return user


def new_fish(user, name, seed, count=20):
    return user.drops(f"unlabeled/{name}", UNLABELED, unlabeled(catch(count, seed)))


def test_an_empty_inbox_is_a_success(user):
    night = user.workspace.nightly()
    assert night.is_ok and "Nothing new" in str(night)
    assert user.json("status")["last_good_run"]


def test_a_night_ingests_retrains_and_scores_and_leaves_the_files_alone(lake):
    lake.drops("labeled/north/second.csv", LABELED, catch(30, 2))
    for day in range(3):
        new_fish(lake, f"{day}.csv", 10 + day)
    inbox = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in lake.root.glob("inbox/**/*.csv")}
    assert len(lake.json("status")["waiting"]) == 4
    assert lake.workspace.nightly().is_ok
    assert lake.rows("SELECT model_version, count(*) FROM predictions GROUP BY 1") == [(2, 60)]
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in inbox} == inbox
    assert lake.json("status")["waiting"] == []


def test_old_files_are_not_read_again(lake, monkeypatch):
    new_fish(lake, "a.csv", 2)
    lake.drops("unlabeled/bad.csv", "length / 3")
    lake.workspace.nightly()
    before = lake.published()
    monkeypatch.setattr(Source, "content_hash", pytest.fail)
    night = lake.workspace.nightly()
    assert night.is_ok and not night.outcomes and not night.trained
    assert lake.published() == before


def test_a_lost_journal_doubles_nothing(lake):
    new_fish(lake, "a.csv", 2)
    new_fish(lake, "b.csv", 3)
    lake.workspace.nightly()
    lake.runs("dismiss", 3)
    before = lake.published()
    (lake.root / "nightly.json").write_text("{")
    assert lake.workspace.nightly().is_ok
    assert lake.published() == before


def test_unfinished_files_wait(lake):
    for name in ("a.csv.part", "~$b.xlsx", ".c.csv"):
        new_fish(lake, name, 2)
    path = new_fish(lake, "d.csv", 3)
    with path.open("a") as file:
        night = lake.workspace.nightly()
        file.write("last,30,450\n")
    assert night.is_ok and night.waiting == ["unlabeled/d.csv"]
    assert lake.value(COUNT) == 0
    lake.workspace.nightly()
    assert lake.value(COUNT) == 21


def test_a_file_that_keeps_growing_waits(user):
    user.sets("[nightly]\nsettle_seconds = 1")
    path, stop = user.drops("labeled/a.csv", LABELED, catch(30, 1)), threading.Event()

    def grow():
        while not stop.wait(0.02):
            with path.open("a") as file:
                file.write("x,Bream,30,500\n")

    (writer := threading.Thread(target=grow)).start()
    night = user.workspace.nightly()
    stop.set()
    writer.join()
    assert (night.waiting, user.rows("FROM batches")) == (["labeled/a.csv"], [])


@pytest.mark.parametrize("remedy", ["mend", "remove", "alias", "dismiss"])
def test_a_bad_file_shows_until_someone_deals_with_it(lake, remedy):
    bad = lake.drops("unlabeled/a.csv", "fish_id,length,mass", unlabeled(catch(5, 2)))
    new_fish(lake, "b.csv", 3)
    good_run = lake.json("status")["last_good_run"]
    assert lake.workspace.nightly().problems == ["unlabeled/a.csv failed."]
    status = lake.json("status")
    assert (lake.value(COUNT), status["last_good_run"], lake.tries("status").status) == (20, good_run, 1)
    assert "weight" in status["failed"][0]["message"]
    {
        "mend": lambda: new_fish(lake, "a.csv", 2, 5),
        "remove": bad.unlink,
        "alias": lambda: lake.sets('[columns.weight]\naliases = ["mass"]'),
        "dismiss": lambda: lake.runs("dismiss", status["failed"][0]["batch_id"]),
    }[remedy]()
    assert lake.workspace.nightly().is_ok
    assert lake.value(COUNT) == (25 if remedy in ("mend", "alias") else 20)
    lake.runs("status")


def test_files_wait_for_the_first_model(user):
    user.sets("[nightly]\nsettle_seconds = 0")
    new_fish(user, "a.csv", 2)
    assert "No model is live" in user.workspace.nightly().problems[0]
    assert user.tries("status").status == 1
    user.drops("labeled/first.csv", LABELED, catch(60, 1))
    assert user.workspace.nightly().is_ok
    assert user.value(COUNT) == 20


def test_retraining_keeps_the_live_settings_and_respects_a_rollback(trained):
    trained.sets("[nightly]\nsettle_seconds = 0")
    trained.runs("train", "--k", 3, "--metric", "manhattan")
    trained.drops("labeled/a.csv", LABELED, catch(20, 1, ("Bream", "Smelt")))
    trained.workspace.nightly()
    live = "SELECT model_version, k, metric FROM models WHERE is_live"
    assert trained.rows(live) == [(3, 3, "manhattan")]
    trained.runs("rollback")
    trained.runs("rollback")
    (trained.root / "nightly.json").unlink()
    assert trained.workspace.nightly().is_ok
    assert trained.rows(live) == [(1, 5, "euclidean")]


def test_a_worse_model_does_not_score_the_night(lake):
    lake.drops("labeled/bad.csv", LABELED, [[id_, "Roach", *rest] for id_, _, *rest in catch(300, 2)])
    new_fish(lake, "a.csv", 3)
    assert lake.workspace.nightly().problems == ["model 2 did not go live."]
    assert lake.column("SELECT DISTINCT model_version FROM predictions") == [1]
    assert lake.tries("status").status == 1
    lake.runs("promote", 1)
    lake.runs("status")


def test_a_longer_copy_follows_a_shorter_one_whatever_their_folders(lake):
    os.utime(new_fish(lake, "z/day.csv", 2, 10), (time.time() - 99,) * 2)
    new_fish(lake, "a/day.csv", 2, 30)
    assert lake.workspace.nightly().is_ok
    assert lake.value(COUNT) == 30


@pytest.mark.parametrize(
    ("change", "words"),
    [({"finished_at": None}, "did not finish"), ({"started_at": "2020-01-01T02:00Z"}, "scheduled")],
)
def test_status_notices_a_killed_run_and_a_dead_schedule(lake, change, words):
    new_fish(lake, "a.csv", 2)
    lake.runs("status")
    journal = lake.root / "nightly.json"
    journal.write_text(json.dumps(json.loads(journal.read_text()) | change))
    ran = lake.tries("status")
    assert ran.status == 1 and words in ran.out

"""Set KNNBATCH_KILLS=200 for the long form of the fault test."""

import os
import random
import resource
import subprocess
import sys
import time

import pytest
from driving import COMMAND, LABELED, UNLABELED, User, catch, unlabeled

from knnbatch import DeliveryError, Workspace
from knnbatch.monitor import Monitor
from knnbatch.store.views import VIEWS

KILLS = int(os.environ.get("KNNBATCH_KILLS", 9))
ROWS = 3000

# It warms up elsewhere first, so that the kill falls into the job and not into Python's start.
VICTIM = """
import sys, tempfile
from importlib.resources import files
from knnbatch.cli import run
with tempfile.TemporaryDirectory() as other:
    fish = str(files("knnbatch.data") / "bream_smelt.csv")
    for warm_up in (["ingest", fish], ["train", "--k", "5"], ["score", fish]):
        run([*warm_up, "-w", other])
print("go", flush=True)
sys.exit(run(sys.argv[1:]))
"""
# One session of plain DuckDB, which knows nothing of knnbatch. Each file is a longer copy of the one before.
ANALYST = f"""
import duckdb, select, sys
session, seen, queries = duckdb.connect(), dict(predictions=0, training_samples=0), 0
session.execute(open("views.sql").read())
print("go", flush=True)
while not select.select([sys.stdin], [], [], 0.01)[0]:
    for view in seen:
        count, distinct, batches = session.sql(
            f"SELECT count(*), count(DISTINCT source_id), count(DISTINCT batch_id) FROM {{view}}"
        ).fetchall()[0]
        assert count == distinct >= seen[view] and count % {ROWS} == 0 and batches <= 1, (view, count)
        seen[view] = count
    assert session.sql("SELECT count(*) FROM models WHERE is_live").fetchall()[0][0] <= 1
    queries += 1
print(queries)
"""


def contents(user):
    """Every view, less its clock times."""
    columns = "COLUMNS(lambda name: NOT regexp_matches(name, '(_at|live_from|live_until)$'))"
    with user.workspace.connect() as views:
        digest = "SELECT count(*), sum(hash(row)) FROM (SELECT {} FROM {}) AS row"
        return {view: views.sql(digest.format(columns, view)).fetchall() for view in VIEWS}


def leftovers(user):
    return [*(user.root / ".staging").iterdir(), *user.root.rglob("*draft*")]


def started(arguments, **options):
    process = subprocess.Popen(
        [sys.executable, "-c", *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
    )
    assert "go\n" in process.stdout
    return process


def test_kills_at_random_moments_change_nothing_and_disturb_no_reader(tmp_path):
    calm, stormy, rng, kills = User(tmp_path / "calm"), User(tmp_path / "stormy"), random.Random(0), 0
    stormy.workspace.create()
    with started([ANALYST], stdin=subprocess.PIPE, cwd=stormy.root) as analyst:
        night = 0
        while kills < KILLS:
            night += 1
            rows = [
                [*row[:3], "" if at % 1501 == 1500 else row[3]]
                for at, row in enumerate(catch((ROWS + 2) * night, 1))
            ]
            labeled = calm.saves("season.csv", LABELED, rows)
            new = calm.saves("new.csv", UNLABELED, unlabeled(rows))
            for step in (
                ["ingest", labeled, "--id", "fish_id"],
                ["train", "--k", 5],
                ["score", new, "--chunk-rows", 200 * night],
            ):
                start = time.perf_counter()
                calm.runs(*step)
                seconds = time.perf_counter() - start
                for _ in range(1 + KILLS // 40):
                    with started([VICTIM, *step, "-w", stormy.root], stderr=subprocess.DEVNULL) as victim:
                        time.sleep(rng.uniform(0, seconds))
                        victim.kill()
                    assert victim.returncode in (0, -9)
                    kills += victim.returncode == -9
                stormy.runs(*step)
                assert leftovers(stormy) == []
        queries, _ = analyst.communicate("")
    assert analyst.returncode == 0 and int(queries) > KILLS
    assert contents(stormy) == contents(calm)


class Saboteur(Monitor):
    def __init__(self, step, act):
        self._step, self._act = step, act

    def step(self, name, work, *, repeatable=False):
        if name == self._step:
            self._act()
        return work()


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def new_file(trained):
    return trained.saves("new.csv", UNLABELED, unlabeled(catch(400, 1, ("Bream", "Smelt"))))


def test_finished_chunks_are_reused(trained, new_file):
    with pytest.raises(KeyboardInterrupt):
        Workspace(trained.root, Saboteur("publish", interrupt)).score(new_file, chunk_rows=50)
    chunks = sorted(trained.root.glob(".staging/*/out/predictions*"))
    chunks.pop().unlink()
    kept = {path.name: path.stat().st_mtime_ns for path in chunks}
    assert trained.rows("FROM prediction_history") == []
    assert (
        f"reusing {len(kept)} of {len(kept) + 1} chunks"
        in trained.runs("score", new_file, "--chunk-rows", 50).err
    )
    assert (
        kept.items()
        < {path.name: path.stat().st_mtime_ns for path in trained.root.glob("batches/000002/*")}.items()
    )
    assert trained.column("SELECT source_row FROM predictions ORDER BY 1") == list(range(1, 401))
    assert trained.value("SELECT count(DISTINCT scored_at) FROM predictions") == 1


def test_chunks_of_another_model_are_not_reused(trained, new_file):
    with pytest.raises(KeyboardInterrupt):
        Workspace(trained.root, Saboteur("publish", interrupt)).score(new_file)
    trained.runs("train", "--k", 3)
    trained.runs("score", new_file)
    assert trained.rows("SELECT DISTINCT model_version, len(neighbor_ids) FROM predictions") == [(2, 3)]
    assert leftovers(trained) == []


@pytest.mark.parametrize(
    ("command", "step"),
    [("score", "score chunks"), ("score", "publish"), ("ingest", "read"), ("ingest", "check")],
)
def test_an_input_that_changes_while_it_is_read_is_noticed(trained, command, step):
    path, before = trained.saves("new.csv", LABELED, catch(40, 1, ("Bream", "Smelt"))), trained.published()
    workspace = Workspace(
        trained.root, Saboteur(step, lambda: trained.saves("new.csv", LABELED, catch(9, 2, ("Bream",))))
    )
    with pytest.raises(DeliveryError, match="changed while it was read") as raised:
        getattr(workspace, command)(path)
    assert raised.value.outcomes[0].state == "interrupted"
    assert trained.published() == before


@pytest.mark.parametrize("room", [0, 20_000])
def test_a_full_disk_gives_a_message_and_the_next_run_finishes(tmp_path, room):
    calm, cramped, rows = User(tmp_path / "calm"), User(tmp_path / "cramped"), catch(ROWS, 1)
    labeled, new = calm.saves("t.csv", LABELED, rows), calm.saves("q.csv", UNLABELED, unlabeled(rows))
    for step in (["ingest", labeled], ["train", "--k", 5], ["score", new]):
        calm.runs(*step)
        ran = subprocess.run(
            [*COMMAND, *map(str, step), "-w", cramped.root],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 1 and "File too large" in ran.stderr and "Traceback" not in ran.stderr
        cramped.runs(*step)
    assert contents(cramped) == contents(calm)
    assert leftovers(cramped) == []


def test_runs_started_together_double_nothing(user):
    rows = catch(ROWS, 1)
    labeled, new = user.saves("t.csv", LABELED, rows), user.saves("q.csv", UNLABELED, unlabeled(rows))
    for step in (["ingest", labeled], ["train", "--k", "5"], ["score", new]):
        runs = [subprocess.Popen([*COMMAND, *step, "-w", user.root]) for _ in range(2)]
        assert [run.wait() for run in runs] == [0, 0]
    views = ("batches", "training_samples", "models", "promotions", "prediction_history")
    assert [user.value(f"SELECT count(*) FROM {view}") for view in views] == [2, ROWS, 1, 1, ROWS]


def test_a_second_writer_waits_and_says_so_while_readers_go_on(trained, new_file):
    def start_another():
        others.append(
            subprocess.Popen([*COMMAND, "train", "--k", "3", "-w", trained.root], stderr=subprocess.PIPE)
        )
        assert b"Waiting for another run" in others[0].stderr.readline()
        trained.runs("status")

    others = []
    Workspace(trained.root, Saboteur("score chunks", start_another)).score(new_file)
    others[0].communicate()
    assert others[0].returncode == 0
    assert trained.column("SELECT DISTINCT model_version FROM predictions") == [1]


def test_files_are_synced_before_they_are_published(trained, new_file, monkeypatch):
    synced, fsync = set(), os.fsync

    def recording(descriptor):
        if not (trained.root / "batches" / "000002").exists():
            synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", recording)
    trained.runs("score", new_file)
    folder = trained.root / "batches" / "000002"
    assert {path.stat().st_ino for path in (folder, *folder.iterdir())} <= synced

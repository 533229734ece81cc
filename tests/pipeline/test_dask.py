import sys
import threading
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client
from driving import LABELED, UNLABELED, User, catch, unlabeled
from servers import eventually, free_port, running

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
EVERYTHING = "SELECT * EXCLUDE (scored_at) FROM predictions ORDER BY batch_id, source_row"


@pytest.fixture(scope="module")
def address():
    port = free_port()
    with running(*DASK, "scheduler", *LOOPBACK, "--port", port):
        Client(f"tcp://127.0.0.1:{port}", timeout=120).close()
        yield f"tcp://127.0.0.1:{port}"


@pytest.fixture
def workers(address):
    with ExitStack() as stack:
        command = [*DASK, "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny"]
        started = [stack.enter_context(running(*command)) for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield started


def lake(folder):
    user = User(folder)
    user.runs("ingest", user.saves("t.csv", LABELED, catch(600, 1)), "--id", "fish_id")
    user.runs("train", "--k", 7)
    return user


def test_a_cluster_gives_the_local_results_also_when_a_worker_is_killed(tmp_path, address, workers):
    local, remote = lake(tmp_path / "local"), lake(tmp_path / "remote")
    rows = [row if at % 997 else [*row[:2], "UNK"] for at, row in enumerate(unlabeled(catch(40_000, 2)))]
    text, table = local.saves("q.csv", UNLABELED, rows), tmp_path / "q.parquet"
    pd.DataFrame(unlabeled(catch(5000, 3)), columns=UNLABELED.split(",")).to_parquet(table)
    local.runs("score", text, table)

    def kill_one():
        eventually(lambda: len(list(remote.root.glob(".staging/*/out/predictions*"))) > 5)
        workers[0].kill()
        staged.append(len(list(remote.root.glob(".staging/*/out/predictions*"))))

    staged = []
    (killer := threading.Thread(target=kill_one)).start()
    remote.runs("score", text, table, "--dask-address", address, "--chunk-rows", 200)
    killer.join()
    assert 0 < staged[0] < len(list(remote.root.glob("batches/000002/predictions*")))
    assert remote.rows(EVERYTHING) == local.rows(EVERYTHING)
    assert remote.rows("FROM rejects ORDER BY ALL") == local.rows("FROM rejects ORDER BY ALL") != []
    assert not list((remote.root / ".staging").iterdir())


@pytest.mark.parametrize("words", ["no workers", "No Dask scheduler answered", "no Dask address"])
def test_a_cluster_that_cannot_work_gets_a_message(trained, address, words):
    trained.sets("[scoring]\ndask_timeout_seconds = 2")
    given = {"no workers": address, "no Dask address": "pigeon://127.0.0.1:1"}.get(
        words, f"127.0.0.1:{free_port()}"
    )
    path = trained.saves("q.csv", "length,weight / 30,600")
    assert words in trained.is_refused("score", path, "--dask-address", given)
    assert trained.rows("FROM prediction_history") == []

"""The product as it is installed, outside the checkout, against real Prefect servers."""

import json
import os
import shutil
import signal
import site
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from driving import FISH, LABELED, ROOT, UNLABELED, catch, unlabeled
from servers import eventually, free_port, is_gone, running

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
SOURCES = ("knnbatch", "flows", "sql", "data", "pyproject.toml", "README.md")


class Installation:
    """A new environment with its own knnbatch, which borrows the dependencies of this one."""

    def __init__(self, folder, requirement, prefect_home):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.bin = folder / "bin"
        subprocess.run(
            [*PIP, "--python", self.bin / "python", "install", "--no-deps", requirement], check=True
        )
        (packages,) = folder.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PREFECT_", "KNNBATCH_", "DO_NOT_TRACK"))
        }
        self.environment = inherited | {"PREFECT_HOME": str(prefect_home), "COLUMNS": "200"}
        self.knnbatch, self.prefect = self.bin / "knnbatch", [self.bin / "python", "-m", "prefect"]

    def run(self, *command, cwd, **variables):
        command, environment = list(map(str, command)), self.environment | variables
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m test"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def prefect_home(tmp_path_factory):
    return tmp_path_factory.mktemp("prefect")


@pytest.fixture(scope="module")
def wheel(source, prefect_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
    return Installation(folder / "environment", next(folder.glob("*.whl")), prefect_home)


@pytest.fixture(scope="module")
def from_git(source, prefect_home, tmp_path_factory):
    return Installation(
        tmp_path_factory.mktemp("git") / "environment", f"git+{source.as_uri()}", prefect_home
    )


@pytest.mark.parametrize("how", ["wheel", "from_git"])
def test_the_demo_runs_outside_the_checkout(request, user, how):
    installed = request.getfixturevalue(how)
    (user.folder / "flows").mkdir()  # Someone's own folder of that name must not matter.
    ran = installed.run(installed.knnbatch, "demo", cwd=user.folder)
    assert ran.returncode == 0 and "Traceback" not in ran.stderr, ran.stderr
    assert "N03" in ran.stdout and all(step in ran.stderr for step in ("scaling statistics", "score chunks"))
    assert user.rows("SELECT predicted_label, count(*) FROM predictions GROUP BY 1 ORDER BY 1") == [
        ("Bream", 6),
        ("Smelt", 3),
    ]
    where = installed.run(
        installed.bin / "python", "-c", "import knnbatch.sql as s; print(s.__file__)", cwd=user.folder
    )
    assert Path(where.stdout).is_relative_to(installed.bin.parent)


def test_the_demo_keeps_out_of_real_samples(wheel, user):
    user.runs("ingest", user.saves("ours.csv", LABELED, catch(9, 1)))
    ran = wheel.run(wheel.knnbatch, "demo", cwd=user.folder)
    assert ran.returncode == 1 and "samples of its own" in ran.stderr


def test_a_night_with_a_bad_file_fails_without_a_traceback_and_scores_the_rest(wheel, trained):
    trained.drops("unlabeled/bad.csv", "length / 30")
    trained.drops("unlabeled/good.csv", "length,weight / 30,600")
    ran = wheel.run(wheel.knnbatch, "nightly", cwd=trained.folder)
    assert ran.returncode == 1 and "unlabeled/bad.csv failed" in ran.stderr and "Traceback" not in ran.stderr
    assert "Retry 1" not in ran.stderr
    assert trained.column("SELECT source_file FROM predictions") == ["good.csv"]
    assert "bad.csv" in (trained.root / "report.html").read_text()


def test_a_passing_fault_is_retried(wheel, trained):
    script = f"""
from knnbatch.flows import pipeline, server, tasks
from knnbatch.store import writer
tasks.RETRY_DELAYS[:], move, faults = [0.1], writer.move_synced, [OSError(28, "No space left on device")]
def move_unless_full(*paths):
    if faults:
        raise faults.pop()
    move(*paths)
writer.move_synced = move_unless_full
with server.api():
    assert pipeline.score({str(FISH)!r}, "workspace", return_state=True).is_completed()
"""
    ran = wheel.run(wheel.bin / "python", "-c", script, cwd=trained.folder)
    assert ran.returncode == 0 and "Retry 1/1" in ran.stderr, ran.stderr
    assert trained.value("SELECT count(*) FROM predictions") == 49


def test_serve_runs_deployments_on_request_and_on_schedule_and_leaves_nothing_behind(wheel, user):
    user.sets('[nightly]\ncron = "* * * * *"\ntimezone = "Asia/Seoul"\nsettle_seconds = 0\n[training]\nk = 5')
    url, log = f"http://127.0.0.1:{(port := free_port())}/api", user.folder / "serve.log"
    command = (wheel.knnbatch, "serve", "--port", port)
    with log.open("w") as out, running(*command, cwd=user.folder, env=wheel.environment, stdout=out) as serve:
        line = eventually(
            lambda: [line for line in log.read_text().splitlines() if "deployment run" in line]
        )[0]

        def deployment(name, **parameters):
            given = (
                "deployment",
                "run",
                f"knnbatch-{name}/{name}",
                "--watch",
                "--params",
                json.dumps(parameters),
            )
            return wheel.run(
                *wheel.prefect, *given, cwd="/", PREFECT_API_URL=url, DO_NOT_TRACK="1"
            ).returncode

        def found(kind, **filters):
            return httpx.post(f"{url}/{kind}/filter", json=filters, trust_env=False).raise_for_status().json()

        assert deployment("ingest", files=[str(FISH)], id="fish_id") == 0
        assert deployment("train", k=5) == 0
        assert deployment("score", files=str(user.saves("q.csv", "length,weight / 30,600"))) == 0
        assert deployment("score", files="missing.csv") == 1
        user.drops("unlabeled/day.csv", UNLABELED, unlabeled(catch(20, 1, ("Bream", "Smelt"))))
        assert wheel.run("sh", "-c", line, cwd="/").returncode == 0
        assert user.value("SELECT count(*) FROM predictions") == 21
        assert any("day.csv: published" in artifact["data"] for artifact in found("artifacts"))
        completed = {"state": {"type": {"any_": ["COMPLETED"]}}}
        eventually(lambda: [run for run in found("flow_runs", flow_runs=completed) if run["auto_scheduled"]])
        schedules = [one["schedule"] for each in found("deployments") for one in each["schedules"]]
        assert [(schedule["cron"], schedule["timezone"]) for schedule in schedules] == [
            ("* * * * *", "Asia/Seoul")
        ]

        children = psutil.Process(serve.pid).children(recursive=True)
        (server,) = [child for child in children if "knnbatch.flows.server" in child.cmdline()]
        assert server.environ()["PREFECT_SERVER_ANALYTICS_ENABLED"].lower() == "false"
        assert {link.laddr.ip for link in server.net_connections() if link.status == "LISTEN"} == {
            "127.0.0.1"
        }
        serve.send_signal(signal.SIGTERM)
        assert serve.wait(120) == 0
        eventually(lambda: all(map(is_gone, children)), 30)


def test_the_server_does_not_outlive_a_killed_serve(wheel, user):
    command = (wheel.knnbatch, "serve", "--port", free_port())
    with running(*command, cwd=user.folder, env=wheel.environment, stdout=subprocess.PIPE) as serve:
        assert b"Serving" in serve.stdout.readline()
        children = psutil.Process(serve.pid).children(recursive=True)
        serve.kill()
        eventually(lambda: children and all(map(is_gone, children)), 60)


def test_prefect_yaml_gives_the_deployments_to_a_work_pool(wheel, trained, tmp_path):
    trained.drops("unlabeled/day.csv", "length,weight / 30,600")
    shutil.copy(ROOT / "prefect.yaml", tmp_path)
    url = f"http://127.0.0.1:{(port := free_port())}/api"
    variables = {"PREFECT_API_URL": url, "DO_NOT_TRACK": "1", "KNNBATCH_WORKSPACE": str(trained.root)}
    options = {"cwd": tmp_path, "env": wheel.environment | variables}

    def prefect(*arguments):
        return wheel.run(*wheel.prefect, "--no-prompt", *arguments, cwd=tmp_path, **variables)

    with running(
        *wheel.prefect,
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--analytics-off",
        "--no-ui",
        **options,
    ):
        eventually(lambda: prefect("flow", "ls").returncode == 0)
        with running(
            *wheel.prefect,
            "worker",
            "start",
            "--pool",
            "knnbatch",
            "--type",
            "process",
            "--install-policy",
            "never",
            **options,
        ):
            eventually(lambda: httpx.get(f"{url}/work_pools/knnbatch", trust_env=False).is_success)
            assert (ran := prefect("deploy", "--all")).returncode == 0, ran
            listed = prefect("deployment", "ls").stdout
            assert all(
                f"knnbatch-{name}/{name}" in listed for name in ("nightly", "ingest", "train", "score")
            )
            assert (
                ran := prefect("deployment", "run", "knnbatch-nightly/nightly", "--watch")
            ).returncode == 0, ran
        with running(wheel.knnbatch, "serve", stdout=subprocess.PIPE, **options) as serve:
            assert url.encode() in serve.stdout.readline() + serve.stdout.readline()
    assert trained.value("SELECT predicted_label FROM predictions") == "Bream"


def test_a_configured_server_that_does_not_answer_gets_a_message(wheel, user):
    url = f"http://127.0.0.1:{free_port()}/api"
    ran = wheel.run(wheel.knnbatch, "serve", cwd=user.folder, PREFECT_API_URL=url)
    assert ran.returncode == 1 and f"{url}, does not answer" in ran.stderr and "Traceback" not in ran.stderr

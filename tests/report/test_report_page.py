"""The report as a file: in every state of a workspace, for awkward data, and in a browser."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pyarrow as pa
import pyarrow.csv
import pytest
from reporting import Page, simulated, trained

from knnbatch import Workspace
from knnbatch.errors import DeliveryError, KnnbatchError
from knnbatch.store.writer import writing

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

LABELS = ("도미", "$x^$", "<script>alert(1)</script>", "_hidden", '"><marquee>', "{{ 7 * 7 }}")
FEATURES = ("길이 <u>", 'w" onload="x $y$')
CHARTS = {"scatter", "regions", "curve", "baselines", "confusion", "recall"}


def test_in_chromium_text_stays_text_and_nothing_is_fetched(tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    workspace = trained(tmp_path, simulated(120, FEATURES, LABELS))
    catch = simulated(40, FEATURES, LABELS, seed=1, prefix="<video>").drop_columns("species")
    pyarrow.csv.write_csv(catch, path := tmp_path / "<iframe> 조사.csv")
    workspace.score(path)
    with workspace.connect() as database:
        ((sample,),) = database.execute("SELECT min(neighbor_ids[1]) FROM predictions").fetchall()
    workspace.relabel(sample, exclude=True, reason="<object>blurred")
    (path := tmp_path / "<embed>.csv").write_text('길이 <u>,"w"" onload=""x $y$"\n' + "2000,2000\n" * 12)
    with pytest.raises(DeliveryError):
        workspace.score(path)

    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update dump-dom enable-logging=stderr"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    done = subprocess.run(
        [*command, workspace.report().as_uri()], capture_output=True, check=True, timeout=120
    )
    page = Page(dom := done.stdout.decode())

    assert page.ids >= CHARTS | {"queue", "suspects", "corrected", "batches"}
    for text in (*LABELS, *FEATURES, "<iframe> 조사.csv", "<object>blurred", "<video>", "(<embed>.csv) held"):
        assert text in page.text
    assert page.text.index("Needs attention") < page.text.index("Samples and new rows")
    assert not {tag for tag, _ in page.elements} & {
        "script",
        "marquee",
        "u",
        "video",
        "iframe",
        "object",
        "embed",
    }
    attributes = [pair for _, found in page.elements for pair in found.items()]
    assert not [name for name, _ in attributes if name.startswith("on")]
    assert {value[:5] for name, value in attributes if name in ("src", "href", "srcset")} == {"data:"}
    assert not [word for word in ("url(", "@import", "://") if word in dom]
    assert b"CONSOLE" not in done.stderr  # A refused request would be logged there.
    assert [bool(found["alt"]) for tag, found in page.elements if tag == "img"] == [True] * 3


def test_each_stage_of_a_new_workspace(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    workspace.nightly()
    assert "knnbatch ingest FILE" in Page(workspace.layout.report.read_text(encoding="utf-8")).text
    workspace.ingest(simulated(30), id="id")
    assert Page.of(workspace).ids & CHARTS == {"scatter"}
    workspace.train(3, promote=False)
    assert "knnbatch promote 1" in Page.of(workspace).text
    workspace.dismiss(1)
    assert Page.of(workspace).ids >= CHARTS


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"x": [1.0]}, {}),
        ({"x": [2.0] * 12, "y": [0.0] * 12, "z": [0.0] * 12}, {}),
        ({"x": [1e-12 * n for n in range(12)], "y": [1e100 * 3**n for n in range(12)]}, {}),
        ({"x": [1e15 + n for n in range(12)], "y": [-5.0] * 11 + [1e9]}, {"log": True}),
        ({"x": [-1.0, 1.0] * 6}, {"metric": "cosine"}),
        ({"x": [0.0, 1, 1] * 4, "y": [1.0, 0] * 6, "z": [1.0, 0, 0, 1] * 3}, {"metric": "jaccard"}),
        ({"x": [float(n) for n in range(12)], "y": [1.0, 3] * 6}, {"metric": "inner-product"}),
    ],
)
def test_awkward_samples_are_drawn(tmp_path, columns, options):
    count = len(columns["x"])
    table = pa.table({"id": [f"s{n}" for n in range(count)], "species": (["a", "b"] * 6)[:count], **columns})
    workspace = trained(tmp_path, table, k=1, **options)
    workspace.score(pa.table({name: [-1e120, 1.0] for name in columns}))
    assert Page.of(workspace).ids >= {"scatter", "regions"}


def test_a_thousand_labels_stay_small(tmp_path):
    workspace = trained(tmp_path, simulated(4000, 3, [f"kind {n}" for n in range(1000)]))
    text = Page.of(workspace).text
    assert "20 most common of 1,000 labels" in text
    assert "A two-feature view of a model that uses 3" in text
    assert workspace.layout.report.stat().st_size < 1_000_000


def test_reports_at_once_beside_a_writer_and_a_users_style(tmp_path):
    workspace = trained(tmp_path, simulated(30))
    with (
        writing(workspace.layout),
        matplotlib.rc_context({"text.usetex": True}),
        ThreadPoolExecutor() as pool,
    ):
        (path,) = set(pool.map(workspace.report, [tmp_path / "page.html"] * 3))
    assert path.read_text(encoding="utf-8").count("</html>") == 1
    assert {entry.name for entry in tmp_path.iterdir()} == {"workspace", "page.html"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/page.html", "there is no folder"),
        ("workspace", "it is a folder"),
        ("workspace/knnbatch.toml", "would overwrite"),
        ("x" * 300, "too long"),
    ],
    ids=range(4),
)
def test_a_bad_path_is_refused(tmp_path, name, cause):
    workspace = Workspace(tmp_path / "workspace")
    workspace.create()
    with pytest.raises(KnnbatchError, match=cause):
        workspace.report(tmp_path / name)

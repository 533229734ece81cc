"""What the report states, against the public views and plain numpy."""

import numpy as np
import pytest
from reporting import Page, simulated, trained

from knnbatch import Workspace
from knnbatch.audit import excerpt, findings, specimens
from knnbatch.audit.plane import Axis, Regions, shown_features
from knnbatch.audit.report import contents
from knnbatch.store.skeleton import read_only


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """Scored files with rejects and strays, a dismissed file, corrections, and late labels."""
    folder = tmp_path_factory.mktemp("month")
    workspace = trained(folder, simulated(300), k=4)
    catches = [simulated(200, seed=seed, prefix=f"n{seed}-") for seed in (1, 2, 3)]
    workspace.score(*(catch.drop_columns("species") for catch in catches))
    workspace.dismiss(3)
    (folder / "odd.csv").write_text("id,x0,x1\np,oops,1\nq,90,20\nr,20,300\ns,20,20\n")
    workspace.score(folder / "odd.csv")
    worst = rows(workspace, "SELECT sample_id FROM suspect_labels LIMIT 2")
    workspace.relabel(worst[0][0], exclude=True, reason="blurred")
    workspace.relabel(worst[1][0], confirm=True, reason="checked")
    workspace.ingest(catches[0].slice(0, 120), catches[1].slice(0, 50))
    return workspace, shown(workspace)


def shown(workspace):
    with workspace.connect() as views:
        return contents(workspace.layout, views)


def rows(workspace, query):
    with workspace.connect() as database:
        return database.execute(query).fetchall()


def picked(records, *names):
    assert records
    return [tuple(record[name] for name in names) for record in records]


def specimens_of(workspace):
    with read_only(workspace.layout) as database:
        part = excerpt.Excerpt(workspace.layout, database)
        return specimens.Specimens.of_model(part, part.query("FROM models")[0])


def test_the_queue_is_the_top_of_the_view(month, monkeypatch):
    workspace, page = month
    counts = dict(rows(workspace, "SELECT review_reason, count(*) FROM review_queue GROUP BY 1"))
    assert page["doubts"]["counts"] == counts
    monkeypatch.setattr(findings, "_TOP", 1000)
    top = picked(shown(workspace)["doubts"]["top"], "batch_id", "source_row", "reason")
    assert top == rows(workspace, "SELECT batch_id, source_row, review_reason FROM review_queue")
    assert {"tie", "unfamiliar"} <= set(counts)
    assert rows(workspace, "FROM review_queue JOIN batches USING (batch_id) WHERE state = 'dismissed'") == []


def test_suspects_are_the_top_of_the_view(month):
    workspace, page = month
    query = "SELECT sample_id, suggested_label, count(*) OVER () FROM suspect_labels ORDER BY rank LIMIT 6"
    assert picked(page["suspects"], "sample_id", "suggested_label", "total") == rows(workspace, query)


def test_rejects_corrections_and_late_labels(month):
    workspace, page = month
    assert picked(page["rejects"]["top"], "source_file", "source_row", "count") == [("odd.csv", 1, 1)]
    query = "SELECT count(DISTINCT (batch_id, source_row)) FROM corrected_predictions"
    assert picked(page["corrected"], "total") == rows(workspace, query)
    query = "SELECT sum(prediction_count), sum(correct_count) / 120 FROM realised_accuracy"
    assert picked(page["realised"]["versions"], "count", "accuracy") == rows(workspace, query)


def test_the_matrix_is_the_view(month):
    workspace, page = month
    matrix = page["quality"]["matrix"]
    cells = {
        (label, predicted, count)
        for label, counts in zip(matrix["labels"], matrix["counts"], strict=True)
        for predicted, count in zip(matrix["labels"], counts, strict=True)
        if count
    }
    assert cells == set(rows(workspace, "SELECT label, predicted_label, count FROM confusion_matrix"))


def test_older_predictions_are_not_opened(tmp_path, monkeypatch):
    workspace = trained(tmp_path, simulated(60))
    workspace.score(
        *(simulated(20, seed=seed, prefix=f"{seed}-").drop_columns("species") for seed in (1, 2, 3))
    )
    monkeypatch.setattr(excerpt, "RECENT_BATCHES", 2)
    for path in [*workspace.layout.folder("batches", 2).glob("predictions*"), workspace.layout.database]:
        path.write_bytes(b"unreadable")
    assert "cover 40 rows, from the newest 2 scored batches, out of 3" in Page.of(workspace).text


def test_the_curve_of_a_given_k_is_leave_one_out(tmp_path):
    table = simulated(120, labels=("a", "b"))
    curve = shown(trained(tmp_path, table, k=3, scaler="none"))["quality"]["curve"]
    values, is_b = np.column_stack([table["x0"], table["x1"]]), np.arange(120) % 2
    others = np.linalg.norm(values[:, None] - values, axis=2).argsort(axis=1)[:, 1:]
    for k in (1, 3, 9, 21):
        assert curve["scores"][k] == pytest.approx(((is_b[others[:, :k]].mean(axis=1) > 0.5) == is_b).mean())


def test_the_curve_of_a_tuned_model_is_its_trials(tmp_path):
    workspace = trained(tmp_path, simulated(90), k=None)
    curve = shown(workspace)["quality"]["curve"]
    chosen = rows(workspace, "SELECT k, score FROM tuning_trials WHERE is_chosen")
    assert chosen == [(curve["chosen"], curve["scores"][curve["chosen"]])]
    assert not curve["asked"]


def test_regions_at_k_1_are_voronoi_cells(tmp_path):
    drawn = specimens_of(trained(tmp_path, simulated(30), k=1))
    found = Regions.across([Axis(0, False, 15, 25), Axis(1, False, 10, 30)], drawn, drawn.classifier)
    up, across = np.random.default_rng(0).integers(len(found.winners), size=(2, 500))
    spots = [15, 10] + (np.column_stack([across, up]) + 0.5) / len(found.winners) * [10, 20]
    nearest = np.linalg.norm((spots[:, None] - drawn.values) / drawn.values.std(axis=0), axis=2).argmin(
        axis=1
    )
    assert (found.cells[up, across] == nearest).all()
    assert (found.winners[up, across] == drawn.numbers[nearest]).all()


def test_wide_data_shows_the_features_that_tell_labels_apart():
    random = np.random.default_rng(0)
    values, numbers = random.normal(size=(400, 128)), np.arange(400) % 4
    values[:, 17] += 6 * (numbers % 2)
    values[:, 90] += 6 * (numbers // 2)
    drawn = specimens.Specimens([""] * 128, list("abcd"), values, numbers, np.arange(400), True)
    assert shown_features(drawn) == (17, 90)


def test_a_large_model_is_drawn_from_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(specimens, "_MOST_ROWS", 200)
    workspace = trained(tmp_path, simulated(2000))
    first, second = specimens_of(workspace), specimens_of(workspace)
    assert 140 < len(first) < 260
    assert (first.values == second.values).all()
    assert f"a fixed random draw of {len(first)} of its samples" in Page.of(workspace).text


@pytest.mark.parametrize("features", [("suspicion", "reason"), ("samples", "entry"), ("Label", "${limit}")])
def test_features_may_have_the_names_that_the_queries_use(tmp_path, features):
    workspace = Workspace(tmp_path / "workspace")
    workspace.ingest(simulated(90, features), id="id", label="species", features=features)
    workspace.train(4)
    workspace.score(simulated(40, features, seed=1, prefix="n").drop_columns("species"))
    page = shown(workspace)
    assert tuple(axis["name"] for axis in page["pictures"]["axes"]) == features
    assert page["pictures"]["new"] == 40
    assert page["suspects"]
    assert page["doubts"]["top"]


def test_the_two_feature_view_of_real_fish_mostly_agrees_with_the_model(tmp_path, real_data):
    workspace = Workspace(tmp_path / "workspace")
    workspace.ingest(real_data / "fish_market.csv")
    workspace.train()
    page = shown(workspace)
    assert page["voters"] is None
    assert page["pictures"]["hidden_features"] == 4
    assert page["pictures"]["regions"]["agreement"] > 0.7

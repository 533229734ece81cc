import numpy as np
import pytest
from driving import FISH, LABELED, UNLABELED, catch, unlabeled

LIVE = "SELECT model_version FROM models WHERE is_live"


@pytest.fixture
def lake(user):
    user.runs("ingest", user.saves("first.csv", LABELED, catch(150, 1)), "--id", "fish_id")
    user.runs("train", "--k", 5)
    return user


def mislabeled(count, seed):
    swap = {"Bream": "Perch", "Perch": "Smelt", "Smelt": "Bream"}
    return [[id_, swap[name], *values] for id_, name, *values in catch(count, seed)]


def test_the_same_data_and_settings_give_no_new_version(trained):
    before = trained.published()
    assert (
        "No new version"
        in trained.runs("train", "--k", 5, "--metric", "euclidean", "--scaler", "standard").out
    )
    assert trained.published() == before
    for options in (["--k", 3], [], []):
        trained.runs("train", *options)
    assert trained.column("SELECT model_version FROM models") == [1, 2, 3]
    assert trained.value("SELECT count(DISTINCT data_fingerprint) FROM models") == 1
    assert before.items() <= trained.published().items()


def test_a_tuned_model_shows_its_trials_and_its_evaluation(lake):
    shown = lake.runs("train").out
    assert all(
        words in shown for words in ("nested cross-validation", "majority label 33.3%", "Gaussian Bayes")
    )
    chosen = "SELECT k, metric, scaler, log, weights FROM"
    assert lake.rows(f"{chosen} tuning_trials WHERE is_chosen") == lake.rows(
        f"{chosen} models WHERE model_version = 2"
    )
    assert lake.value("SELECT count(DISTINCT k) FROM tuning_trials") > 5
    right = "SELECT sum(count) FILTER (label = predicted_label) / sum(count) FROM confusion_matrix"
    assert lake.value(f"{right} WHERE model_version = 2") == pytest.approx(
        lake.value("SELECT accuracy FROM models WHERE model_version = 2")
    )
    assert lake.column("SELECT support FROM label_metrics WHERE model_version = 2") == [50, 50, 50]


@pytest.mark.parametrize(
    ("grouping", "is_honest"), [([], False), (["--id", "tag"], True), (["--group", "Tag"], True)]
)
def test_repeated_fish_stay_on_one_side_of_each_split(user, grouping, is_honest):
    rng = np.random.default_rng(0)
    rows = [[f"t{n}", rng.choice(["a", "b", "c", "d"]), *rng.random(2).round(4)] for n in range(100)] * 6
    ingesting, training = (grouping, []) if "--id" in grouping else ([], grouping)
    user.runs("ingest", user.saves("t.csv", "tag,species,length,weight", rows), *ingesting)
    user.runs("train", "--k", 1, *training)
    assert (user.value("SELECT accuracy FROM models") < 0.5) == is_honest


def test_an_unknown_group_column_is_refused(trained):
    assert "'haul'" in trained.is_refused("train", "--group", "haul")


def test_a_sample_without_a_distance_is_named(user):
    user.runs("ingest", user.saves("t.csv", "species,length,weight / a,1.5,2.5 / b,0,0 / a,2.5,1.5"))
    assert "Sample 2 (t.csv, row 2)" in user.is_refused(
        "train", "--k", 1, "--metric", "cosine", "--scaler", "none"
    )


def test_no_promote_leaves_the_live_model(trained):
    trained.runs("train", "--k", 3, "--no-promote")
    assert trained.value(LIVE) == 1
    trained.runs("promote", 2)
    assert trained.value(LIVE) == 2
    assert "no model 7" in trained.is_refused("promote", 7)


def test_a_retrained_model_that_is_clearly_worse_does_not_go_live(lake):
    lake.runs("ingest", lake.saves("bad.csv", LABELED, mislabeled(200, 2)), "--accept")
    assert "clearly worse" in lake.runs("train", "--k", 5).out
    assert lake.value(LIVE) == 1
    assert "clearly worse" in lake.tries("status").out and lake.tries("status").status == 1
    lake.runs("dismiss", 2)
    lake.runs("ingest", lake.saves("good.csv", LABELED, catch(60, 3)))
    lake.runs("train", "--k", 5)
    assert lake.value(LIVE) == 3
    lake.runs("status")


def test_other_settings_go_live_as_asked_with_a_warning(trained):
    assert "clearly worse" in trained.runs("train", "--k", 45).err
    assert trained.value(LIVE) == 2


def test_rollback_goes_back_step_by_step_and_is_logged(trained):
    assert "nothing to roll back" in trained.is_refused("rollback")
    trained.runs("train", "--k", 3)
    trained.runs("train", "--k", 1)
    trained.runs("rollback", "--reason", "too jumpy")
    assert "rolled back" in trained.runs("train", "--k", 1).out
    trained.runs("rollback")
    periods = trained.rows("SELECT model_version, action, reason, live_from, live_until FROM promotions")
    assert [period[:3] for period in periods[2:]] == [
        (3, "train", None),
        (2, "rollback", "too jumpy"),
        (1, "rollback", None),
    ]
    assert [period[4] for period in periods] == [*(period[3] for period in periods[1:]), None]
    assert trained.column("SELECT is_rolled_back FROM models") == [False, True, True]
    trained.runs("promote", 3)
    assert trained.column("SELECT is_rolled_back FROM models") == [False, True, False]


def test_rescoring_is_explicit_and_keeps_the_old_answers(trained):
    path = trained.saves("q.csv", "length,weight / 25,150 / 30,x")
    trained.runs("score", path)
    trained.runs("train", "--k", 5, "--scaler", "none")
    assert "nothing to do" in trained.runs("score", path).out
    for _ in range(2):
        trained.runs("score", path, "--model", 2)
    answers = "SELECT batch_id, model_version, predicted_label FROM"
    assert trained.rows(f"{answers} predictions") == [(2, 2, "Smelt")]
    assert trained.rows(f"{answers} prediction_history ORDER BY 2") == [(2, 1, "Bream"), (2, 2, "Smelt")]
    assert trained.value("SELECT count(*) FROM rejects") == 1
    trained.runs("score", path, "--model", 1)
    assert trained.rows(f"{answers} predictions") == [(2, 1, "Bream")]


def test_a_version_holds_its_own_samples(trained):
    trained.runs("dismiss", 1)
    trained.runs("ingest", trained.saves("other.csv", LABELED, catch(30, 1)))
    trained.runs("score", trained.saves("q.csv", UNLABELED, unlabeled(catch(1, 2))))
    assert set(trained.column("SELECT neighbor_source_file FROM prediction_neighbors")) == {FISH.name}
    assert trained.value("SELECT min(sample_id) FROM training_samples") == 50

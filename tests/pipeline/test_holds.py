import pytest
from driving import FISH, FISH_ROWS, LABELED, UNLABELED, catch, unlabeled


def smelt(length_factor=1, weight_factor=1):
    return [
        [f"x{id_}", name, round(float(length) * length_factor, 6), round(float(weight) * weight_factor, 6)]
        for id_, name, length, weight in FISH_ROWS[35:]
    ]


@pytest.mark.parametrize("options", [["--k", 5], []])
@pytest.mark.parametrize(
    ("rows", "cause"), [(smelt(10), '"length" = 0.1'), (smelt(1, 0.001), '"weight" = 1000')]
)
def test_a_file_in_the_wrong_unit_is_held_with_its_cause(trained, options, rows, cause):
    trained.runs("train", *options)
    message = trained.is_refused("score", trained.saves("q.csv", UNLABELED, unlabeled(rows)))
    assert "held" in message and cause in message and "--accept" in message
    assert trained.rows("FROM prediction_history") == []
    assert trained.value("SELECT count(*) FROM batch_features WHERE state = 'held'") == 2
    assert trained.json("status")["held"][0]["source_file"] == "q.csv"


def test_swapped_columns_are_named(trained):
    rows = unlabeled(catch(20, 1, ("Bream",)))
    assert "swapped" in trained.is_refused("score", trained.saves("q.csv", "fish_id,weight,length", rows))


def test_accept_releases_a_file_and_its_rows_head_the_review_queue(trained):
    trained.runs("train", "--k", 4, "--scaler", "none")
    trained.runs("score", trained.saves("close.csv", "length,weight / 30,600 / 20,160"), "--accept")
    trained.runs("train", "--k", 5)
    path = trained.saves("mm.csv", UNLABELED, unlabeled(smelt(10)))
    trained.is_refused("score", path)
    trained.runs("score", path, "--accept")
    answers = "SELECT DISTINCT batch_id, predicted_label, vote_fraction, is_unfamiliar FROM predictions"
    assert trained.rows(f"{answers} WHERE source_file = 'mm.csv'") == [(3, "Bream", 1, True)]
    assert trained.rows("SELECT review_rank, review_reason, length FROM review_queue LIMIT 1") == [
        (1, "unfamiliar", 150)
    ]
    trained.runs("status")


def test_the_review_queue_ranks_ties_before_close_votes(user):
    rows = [["a" if at < 10 else "b", at + 0.5] for at in range(20)]
    user.runs("ingest", user.saves("t.csv", "species,length", rows))
    user.runs("train", "--k", 5)
    user.runs("score", user.saves("q.csv", "length / 2 / 10.4 / 10 / 900"))
    assert user.rows("SELECT length, review_reason FROM review_queue") == [
        (900, "unfamiliar"),
        (10, "tie"),
        (10.4, "close vote"),
    ]


def test_a_unit_factor_lets_a_held_file_in(trained):
    path = trained.saves("north_1.csv", UNLABELED, unlabeled(smelt(10)))
    trained.is_refused("score", path)
    trained.sets('[[sources]]\npattern = "north_*"\nfactors = { length = 0.1 }')
    trained.runs("score", path)
    assert trained.rows("SELECT DISTINCT predicted_label, neighbor_distances[1] FROM predictions") == [
        ("Smelt", 0)
    ]


def test_a_mended_file_or_a_dismissal_ends_a_hold(trained):
    trained.is_refused("score", trained.saves("a.csv", UNLABELED, unlabeled(smelt(10))))
    trained.is_refused("score", trained.saves("b.csv", UNLABELED, unlabeled(smelt(100))))
    trained.runs("score", trained.saves("a.csv", UNLABELED, unlabeled(smelt())))
    trained.runs("dismiss", 3)
    assert trained.column("SELECT state FROM batches")[1:] == ["replaced", "dismissed", "published"]
    trained.runs("status")


@pytest.mark.parametrize(("rows", "unfamiliar"), [(smelt(10)[:9], 9), (smelt(), 0), (FISH_ROWS[:12], 0)])
def test_a_short_file_or_one_species_is_not_held(trained, rows, unfamiliar):
    trained.runs("score", trained.saves("q.csv", UNLABELED, unlabeled(rows)))
    assert trained.value("SELECT count(*) FROM predictions WHERE is_unfamiliar") == unfamiliar


@pytest.mark.parametrize("has_model", [True, False])
def test_known_labels_with_strange_values_are_held_but_a_new_species_is_not(user, has_model):
    user.runs("ingest", FISH, "--id", "fish_id")
    if has_model:
        user.runs("train", "--k", 5)
    path = user.saves("mm.csv", LABELED, smelt(10))
    assert '"length" = 0.1' in user.is_refused("ingest", path)
    assert user.value("SELECT count(*) FROM training_samples") == 49
    assert (
        "new labels: Pike"
        in user.runs("ingest", user.saves("pike.csv", LABELED, catch(20, 1, ("Pike",)))).err
    )
    user.runs("ingest", path, "--accept")
    assert user.value("SELECT count(*) FROM training_samples") == 83


def test_a_longer_copy_is_judged_by_its_new_rows(trained):
    path = trained.saves(FISH.name, LABELED, [*FISH_ROWS, *smelt(10)])
    assert '"length" = 0.1' in trained.is_refused("ingest", path)
    assert trained.column("SELECT state FROM batches") == ["published", "held"]

import numpy as np
import pytest
from driving import FISH_ROWS, LABELED, UNLABELED, catch, unlabeled

WRONG = [[id_, "Smelt" if id_ == "F15" else name, *values] for id_, name, *values in FISH_ROWS]


@pytest.fixture
def misled(user):
    """Sample 15, a bream of 32 cm and 600 g, is labeled Smelt, and two predictions list it."""
    user.runs("ingest", user.saves("fish.csv", LABELED, WRONG), "--id", "fish_id")
    user.runs("train", "--k", 5)
    user.runs("score", user.saves("q.csv", f"{UNLABELED} / A,30,600 / B,32,590 / C,12,10 / D,12,?"))
    return user


def test_a_wrong_label_is_found_corrected_and_traced(misled):
    suspects = "SELECT rank, source_id, label, suggested_label, prediction_count FROM suspect_labels"
    assert misled.rows(suspects) == [(1, "F15", "Smelt", "Bream", 2)]
    assert (
        "2 published predictions" in misled.runs("relabel", 15, "--label", "bream", "--reason", "photo").out
    )
    assert misled.rows(suspects) == []
    assert misled.rows(
        "SELECT source_id, old_label, new_label, reason FROM corrected_predictions ORDER BY 1"
    ) == [
        ("A", "Smelt", "Bream", "photo"),
        ("B", "Smelt", "Bream", "photo"),
    ]
    assert misled.column("SELECT DISTINCT label FROM prediction_neighbors WHERE sample_id = 15") == ["Smelt"]
    misled.runs("train", "--k", 5)
    misled.runs("score", misled.folder / "q.csv", "--model", 2)
    assert misled.rows("FROM corrected_predictions") == []
    assert misled.column(
        "SELECT vote_fraction FROM prediction_history WHERE source_id = 'A' ORDER BY entry"
    ) == [0.8, 1]


def test_exclude_and_confirm(misled):
    misled.runs("relabel", "--id", "F15", "--exclude", "--reason", "lost tag")
    misled.runs("train", "--k", 5)
    assert misled.column("SELECT sample_count FROM models") == [49, 48]
    assert misled.column("SELECT DISTINCT action FROM corrected_predictions") == ["exclude"]
    misled.runs("relabel", 15, "--confirm", "--reason", "a giant smelt after all")
    assert misled.value("SELECT label FROM training_samples WHERE sample_id = 15") == "Smelt"
    assert misled.rows("FROM corrected_predictions") == misled.rows("FROM suspect_labels") == []
    assert misled.column("SELECT is_latest FROM corrections ORDER BY correction_id") == [False, True]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([99, "--exclude", "--reason", "x"], "sample_id 99"),
        (["--id", "x' OR 1=1 --", "--exclude", "--reason", "x"], "No current sample"),
        ([15, "--exclude", "--confirm", "--reason", "x"], "one of"),
        ([15, "--label", " ", "--reason", "x"], "blank"),
        ([15, "--exclude", "--reason", " "], "reason"),
    ],
)
def test_unclear_corrections_are_refused(misled, arguments, words):
    assert words in misled.is_refused("relabel", *arguments)
    assert misled.rows("FROM corrections") == []


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_correction_survives_resent_files(user, has_ids):
    def send(rows, *options):
        rows = [row[not has_ids :] for row in rows]
        return user.runs("ingest", user.saves("fish.csv", LABELED[0 if has_ids else 8 :], rows), *options)

    labels = "SELECT label FROM training_samples WHERE length = 32 AND weight BETWEEN 600 AND 601"
    send(WRONG, *["--id", "fish_id"] * has_ids)
    user.runs("relabel", 15, "--label", "Bream", "--reason", "photo")
    longer = [*catch(5, 1, ("Smelt",)), *reversed(WRONG)]
    send(longer)
    assert user.column(labels) == ["Bream", "Bream"]
    edited = [[row[0], "Roach", 32, 600 + has_ids] if row[0] == "F15" else row for row in longer]
    assert "keeps it Bream" in send(edited, "--replaces", 2).err
    assert user.column(labels) == ["Bream", "Bream"]


def test_explain_shows_an_old_answer_as_it_was(misled):
    misled.runs("relabel", 15, "--label", "Bream", "--reason", "photo")
    misled.runs("train", "--k", 3)
    found = misled.json("explain", "A")
    assert found == misled.json("explain", "--file", misled.folder / "q.csv", "--row", 1)
    stored = "SELECT model_version, vote_fractions, neighbor_ids, neighbor_distances FROM predictions"
    voters = found["voters"]
    assert misled.rows(f"{stored} WHERE source_id = 'A'") == [
        (
            found["model_version"],
            found["vote_fractions"],
            [v["sample_id"] for v in voters],
            [v["distance"] for v in voters],
        )
    ]
    assert found["scaled"] == pytest.approx(
        {"length": (30 - 27.055102) / 10.137746, "weight": 155.5 / 324.777572}
    )
    assert {name: voters[0][name] for name in ("source_id", "source_row", "label", "label_now")} == {
        "source_id": "F15",
        "source_row": 15,
        "label": "Smelt",
        "label_now": "Bream",
    }
    assert "Smelt (now Bream)" in misled.runs("explain", "A").out
    misled.runs("score", misled.folder / "q.csv", "--model", 2)
    assert misled.json("explain", "A")["model_version"] == 2
    assert misled.json("explain", "A", "--model", 1) == found


def test_explain_typed_measurements_and_a_tie(user):
    user.runs("ingest", user.saves("t.csv", "species,Length / Roach,20.1 / Bream,25 / Bream,25"))
    user.runs("train", "--k", 2, "--scaler", "none")
    found = user.json("explain", "length=20")
    assert (found["predicted_label"], found["is_tie"], found["settled_by"]) == (
        "Roach",
        True,
        "nearest voter",
    )
    assert [voter["vote"] for voter in found["voters"]] == [0.5, 0.25, 0.25]
    shown = user.runs("explain", "length=20", "--limit", 1).out
    assert "Roach wins because it has the nearest voter" in shown and "2 more voters" in shown
    assert user.workspace.explain(values=[20]) == found


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nobody"], "No scored row"),
        (["--file", "q.csv", "--row", 4], "was rejected"),
        (["length=20"], "weight=..."),
        (["length=20", "weight=heavy"], "heavy"),
        ([], "Say what to explain"),
    ],
)
def test_what_cannot_be_explained(misled, arguments, words):
    assert words in misled.is_refused("explain", *arguments)


def test_an_id_in_two_batches_asks_which(misled):
    misled.runs("score", misled.saves("r.csv", f"{UNLABELED} / A,13,12"))
    assert "--batch 3 --row 1" in misled.is_refused("explain", "A")
    assert misled.json("explain", "--batch", 3, "--row", 1)["predicted_label"] == "Smelt"


@pytest.mark.parametrize("with_measurements", [True, False])
def test_late_labels_judge_only_earlier_predictions(trained, with_measurements):
    fish = catch(10, 1, ("Bream", "Smelt"))
    path = trained.saves("q.csv", UNLABELED, unlabeled([*fish, FISH_ROWS[0]]))
    trained.runs("score", path)
    truth = [[fish[0][0], "Perch", *fish[0][2:]], *fish[1:8], ["unseen", "Bream", 31, 500]]
    columns = 4 if with_measurements else 2
    trained.runs(
        "ingest",
        trained.saves("lab.csv", ",".join(LABELED.split(",")[:columns]), [row[:columns] for row in truth]),
    )
    assert trained.column("SELECT value FROM rejects") == ["unseen"] * (not with_measurements)
    assert (
        trained.value(f"SELECT length FROM training_samples WHERE source_id = '{fish[0][0]}'") == fish[0][2]
    )
    trained.runs("train", "--k", 1)
    trained.runs("score", path, "--model", 2)
    assert trained.rows("FROM realised_accuracy") == [
        (1, "Bream", 3, 3, 1),
        (1, "Perch", 1, 0, 0),
        (1, "Smelt", 4, 4, 1),
    ]


def test_flipped_pendigits_labels_head_the_suspects(user, real_data):
    table = np.loadtxt(real_data / "pendigits.tra", delimiter=",", dtype=int)
    rng, names = np.random.default_rng(0), ",".join(f"x{at}" for at in range(16))
    flipped = rng.choice(len(table), len(table) // 20, replace=False)
    table[flipped, -1] = (table[flipped, -1] + rng.integers(1, 10, len(flipped))) % 10
    user.runs("ingest", user.saves("t.csv", f"{names},label", table), "--features", names)
    user.runs("train", "--k", 5)
    top = user.column(f"SELECT source_row - 1 FROM suspect_labels WHERE rank <= {0.06 * len(table)}")
    assert np.isin(flipped, top).mean() >= 0.9

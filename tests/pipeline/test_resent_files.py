import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
from driving import FISH, FISH_ROWS, LABELED, UNLABELED, catch, unlabeled

STATES = "SELECT state FROM batches"
COUNT = "SELECT count(*) FROM training_samples"
NO_IDS = "species,length,weight"


def changed(rows, at, column, value):
    rows = [list(row) for row in rows]
    rows[at][column] = value
    return rows


def test_the_same_bytes_under_any_name_are_a_no_op(trained):
    before = trained.published()
    assert "nothing to do" in trained.runs("ingest", shutil.copy(FISH, trained.folder / "copy.txt")).out
    assert trained.published() == before


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("is_sorted_anew", [True, False])
def test_a_longer_file_of_the_same_name_replaces_the_earlier(user, has_ids, is_sorted_anew):
    rows, header = [row[not has_ids :] for row in catch(90, 1)], LABELED if has_ids else NO_IDS
    user.runs("ingest", user.saves("season.csv", header, rows[:30]), *["--id", "fish_id"] * has_ids)
    samples = "SELECT sample_id, label, length, weight FROM training_samples"
    before = user.rows(samples)
    user.runs(
        "ingest", user.saves("season.csv", header, sorted(rows, reverse=True) if is_sorted_anew else rows)
    )
    assert user.column(STATES) == ["replaced", "published"]
    assert user.value("SELECT count(DISTINCT sample_id) FROM training_samples") == user.value(COUNT) == 90
    assert set(before) < set(user.rows(samples))
    assert "has replaced" in user.runs("ingest", user.saves("season.csv", header, rows[:30])).out


def test_a_longer_unlabeled_file_replaces_the_earlier_and_history_is_kept(trained):
    rows = unlabeled(catch(40, 1, ("Bream", "Smelt")))
    trained.runs("score", trained.saves("day.csv", UNLABELED, changed(rows[:25], 3, 2, "UNK")))
    trained.runs("score", trained.saves("day.csv", UNLABELED, rows))
    assert trained.column("SELECT source_id FROM predictions ORDER BY source_row") == [row[0] for row in rows]
    assert trained.value("SELECT count(*) FROM prediction_history") == 64


def test_other_rows_under_the_same_name_are_another_batch(trained):
    for seed in (1, 2):
        trained.runs(
            "score", trained.saves("day.csv", UNLABELED, unlabeled(catch(20, seed, ("Bream", "Smelt"))))
        )
    assert trained.value("SELECT count(*) FROM predictions") == 40


@pytest.mark.parametrize("name", ["season.csv", "season (2).csv"])
@pytest.mark.parametrize(("choice", "count"), [(["--replaces", 1], 49), (["--append"], 98)])
@pytest.mark.parametrize(("column", "value"), [(0, "Smelt"), (2, 243)])
def test_a_file_that_mostly_repeats_another_is_held(user, name, choice, count, column, value):
    rows = [row[1:] for row in FISH_ROWS]
    user.runs("ingest", user.saves("season.csv", NO_IDS, rows))
    again = user.saves(name, NO_IDS, changed(rows, 0, column, value))
    for _ in range(2):
        message = user.is_refused("ingest", again)
    assert "--replaces 1" in message and "--append" in message
    assert (user.column(STATES), user.value(COUNT)) == (["published", "held"], 49)
    for _ in range(2):
        user.runs("ingest", again, *choice)
    assert (user.column(STATES)[1:], user.value(COUNT)) == (["published"], count)


def test_a_shorter_copy_drops_no_fish(user):
    user.runs("ingest", user.saves("season.csv", LABELED, FISH_ROWS))
    user.is_refused("ingest", user.saves("season.csv", LABELED, FISH_ROWS[:20]))
    assert user.value(COUNT) == 49


def test_one_file_can_replace_several(user):
    weeks = [catch(30, seed) for seed in range(3)]
    user.runs("ingest", *(user.saves(f"week{n}.csv", LABELED, week) for n, week in enumerate(weeks)))
    month = user.saves("month.csv", LABELED, [row for week in weeks for row in week])
    assert "--replaces 1 --replaces 2 --replaces 3" in user.is_refused("ingest", month)
    assert "--replaces 1 --replaces 2 --replaces 3" in user.is_refused("ingest", month, "--replaces", 1)
    user.runs("ingest", month, "--replaces", 1, "--replaces", 2, "--replaces", 3)
    assert user.column("SELECT DISTINCT source_file FROM training_samples") == ["month.csv"]
    user.runs("dismiss", 4)
    assert (user.column(STATES), user.value(COUNT)) == (["published"] * 3 + ["dismissed"], 90)


def test_only_a_current_batch_of_the_same_kind_can_be_replaced(trained):
    path = trained.saves("q.csv", "length,weight / 30,600")
    assert "labeled" in trained.is_refused("score", path, "--replaces", 1)
    assert "no batch 9" in trained.is_refused("score", path, "--replaces", 9)


def test_a_file_is_read_anew_under_new_settings(trained):
    trained.sets('[labels]\naliases = { Smelt = "Osmerus" }')
    trained.runs("ingest", FISH, "--replaces", 1)
    assert trained.column("SELECT DISTINCT label FROM training_samples ORDER BY 1") == ["Bream", "Osmerus"]


def test_unrelated_files_on_a_coarse_grid_are_never_taken_for_repeats(user):
    rng = np.random.default_rng(0)
    lengths = [rng.normal(25, 4, size).round() for size in rng.choice([1, 2, 5, 12, 30, 80, 400], 40)]
    for number, some in enumerate(lengths):
        rows = [["Perch", length, number] for length in some]
        user.runs("ingest", user.saves(f"{number}.csv", "species,length,net", rows), "--features", "length")
    assert user.value(COUNT) == sum(map(len, lengths))


def test_survey_years_are_no_repeats_but_a_copy_is(user, real_data):
    with gzip.open(real_data / "noaa_survey.csv.gz") as file:
        survey = pd.read_csv(file).query("region == region.iloc[0]")
    years = [rows for _, rows in survey.groupby("year")]
    user.workspace.ingest(years, label="common_name", features=["length_mm", "weight_g"])
    assert user.value(COUNT) == len(survey)
    largest = max(years, key=len).iloc[10:]
    assert "mostly repeats" in user.is_refused(
        "ingest", user.saves("again.csv", ",".join(survey), largest.values)
    )


def test_a_known_id_is_rejected_unless_it_is_an_update(trained):
    rows = [["F01", "Bream", 25.4, 250], FISH_ROWS[1], *catch(4, 1, ("Bream",))]
    path = trained.saves("more.csv", LABELED, rows)
    trained.runs("ingest", path)
    (conflict, repeat) = trained.rows(
        "SELECT column_name, value, reason, raw_row FROM rejects ORDER BY source_row"
    )
    assert (
        conflict[:2] == ("fish_id", "F01")
        and "--update" in conflict[2]
        and conflict[3] == "F01,Bream,25.4,250"
    )
    assert "already ingested as sample 2" in repeat[2]
    weight = "SELECT weight FROM training_samples WHERE source_id = 'F01'"
    assert (trained.value(weight), trained.value(COUNT)) == (242, 53)
    for _ in range(2):
        trained.runs("ingest", path, "--update")
    assert (trained.value(weight), trained.value(COUNT)) == (250, 53)
    assert trained.rows("SELECT rows_accepted, rows_rejected FROM batches") == [(49, 0), (4, 2), (5, 1)]
    assert trained.column("SELECT weight FROM stored.samples WHERE source_id = 'F01' ORDER BY 1") == [
        242,
        250,
    ]
    trained.runs("dismiss", 3)
    assert trained.value(weight) == 242


def test_an_update_needs_ids(user):
    assert "--id" in user.is_refused("ingest", FISH, "--update")


def test_ids_that_repeat_within_a_file_are_all_kept(user):
    user.runs(
        "ingest", user.saves("t.csv", LABELED, [["7", *row[1:]] for row in FISH_ROWS]), "--id", "fish_id"
    )
    assert user.value(COUNT) == 49


def test_each_sheet_of_a_workbook_is_a_delivery(user):
    with pd.ExcelWriter(path := user.folder / "book.xlsx") as book:
        for seed, sheet in enumerate(("May", "June")):
            pd.DataFrame(catch(12, seed), columns=LABELED.split(",")).to_excel(
                book, sheet_name=sheet, index=False
            )
    for sheet in ("May", "June", "May"):
        user.runs("ingest", path, "--sheet", sheet)
    assert (user.column("SELECT sheet FROM batches"), user.value(COUNT)) == (["May", "June"], 24)

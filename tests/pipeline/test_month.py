"""A month at the lake, told through the command line alone. The fish are simulated."""

import json
import os
import subprocess

from driving import COMMAND, LABELED, UNLABELED, catch, unlabeled


def test_a_month(user, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    environment |= {"KNNBATCH_WORKSPACE": str(user.root), "PREFECT_HOME": str(tmp_path / "prefect")}

    def knnbatch(*arguments, status=0):
        ran = subprocess.run(
            [*COMMAND, *map(str, arguments)], env=environment, capture_output=True, text=True
        )
        assert ran.returncode == status and "Traceback" not in ran.stderr, ran
        return ran.stdout + ran.stderr * bool(status)

    def sql(query):
        return [tuple(row.values()) for row in json.loads(knnbatch("sql", query, "--format", "json"))]

    # Day 1: set-up. One perch is written down as a bream.
    season = catch(120, 1)
    perch = season[1]
    perch[1] = "Bream"
    knnbatch("ingest", user.saves("season.csv", LABELED, season), "--id", "fish_id")
    assert "Trained model 1" in knnbatch("train")
    first_catch = [["T1", "Perch", perch[2], perch[3] + 0.1], *catch(29, 2)]
    knnbatch("score", user.saves("day01.csv", UNLABELED, unlabeled(first_catch)))

    # Day 5: the season's file comes again, longer, and with it a catch measured in mm.
    season += catch(30, 3)
    user.drops("labeled/season.csv", LABELED, season)
    in_cm = unlabeled(catch(24, 4))
    user.drops(
        "unlabeled/day05.csv", UNLABELED, [[id_, round(10 * length), weight] for id_, length, weight in in_cm]
    )
    assert '"length" = 0.1' in knnbatch("nightly", status=1)
    assert sql("SELECT count(*) FROM training_samples") == [(150,)]
    assert "day05.csv" in knnbatch("status", status=1)

    # Day 6: the crew sends it in cm. The wrong label is found, and corrected.
    user.drops("unlabeled/day05.csv", UNLABELED, in_cm)
    ((sample, suggestion),) = sql("SELECT sample_id, suggested_label FROM suspect_labels WHERE rank = 1")
    assert (sample, suggestion) == (2, "Perch")
    knnbatch("relabel", sample, "--label", suggestion, "--reason", "checked the photo")
    assert ("T1",) in sql("SELECT source_id FROM corrected_predictions")
    assert "day05.csv: published" in knnbatch("nightly")
    assert sql("SELECT DISTINCT model_version FROM predictions WHERE source_file = 'day05.csv'") == [(3,)]
    knnbatch("status")

    # Day 12: a new species.
    knnbatch("ingest", user.saves("pike.csv", LABELED, catch(20, 5, ("Pike",))))
    knnbatch("train")
    knnbatch("score", user.saves("day12.csv", UNLABELED, unlabeled(catch(12, 6, ("Pike",)))))
    assert sql(
        "SELECT DISTINCT model_version, predicted_label FROM predictions WHERE source_file = 'day12.csv'"
    ) == [(4, "Pike")]

    # Day 20: doubts about the pike. The rollback holds through the night.
    knnbatch("rollback", "--reason", "pike scale was not calibrated")
    knnbatch("nightly")
    assert sql("SELECT model_version FROM promotions") == [(1,), (2,), (3,), (4,), (3,)]

    # Day 25: someone asks about an answer of day 1.
    answer = json.loads(knnbatch("explain", "T1", "--json"))
    nearest = answer["voters"][0]
    assert (answer["model_version"], nearest["source_id"], nearest["label"], nearest["label_now"]) == (
        1,
        perch[0],
        "Bream",
        "Perch",
    )

    # Day 30: the lab sends the true labels of the first catch.
    knnbatch("ingest", user.saves("lab.csv", "fish_id,species", [row[:2] for row in first_catch]))
    right = sum(
        (row[0], row[1]) in said
        for said in [
            sql("SELECT source_id, predicted_label FROM predictions WHERE source_file = 'day01.csv'")
        ]
        for row in first_catch
    )
    assert right >= 27
    assert sql(
        "SELECT model_version, sum(prediction_count), sum(correct_count) FROM realised_accuracy GROUP BY 1"
    ) == [(1, 30, right)]
    assert sql("SELECT count(*) FROM batches WHERE rows_read <> rows_accepted + rows_rejected") == [(0,)]
    assert knnbatch("report").strip() == str(user.root / "report.html")

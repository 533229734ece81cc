import csv
import gzip
import shutil

import duckdb
import numpy as np
import oracle
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from driving import FISH, FISH_ROWS, LABELED, UNLABELED, User, catch, unlabeled

from knnbatch import DeliveryError, KnnbatchError, Workspace
from knnbatch.store.views import VIEWS

PUBLIC_VIEWS = [view for view in VIEWS if "." not in view]
ANSWERS = "SELECT predicted_label, vote_fractions, voter_count, is_tie FROM predictions ORDER BY source_row"


def neighbors(user):
    return user.rows("SELECT source_id, distance FROM prediction_neighbors ORDER BY rank")


def test_scaling_statistics(trained):
    assert trained.rows("SELECT feature, round(mean, 6), round(stddev, 6), min, max FROM scaling_stats") == [
        ("length", 27.055102, 10.137746, 9.8, 41.0),
        ("weight", 444.5, 324.777572, 6.7, 1000.0),
    ]


def test_neighbors_without_a_scaler(trained):
    trained.runs("train", "--k", 5, "--scaler", "none")
    trained.runs("score", trained.saves("q.csv", "length,weight / 30,600 / 25,150"))
    assert trained.rows("SELECT predicted_label, vote_fraction FROM predictions") == [
        ("Bream", 1),
        ("Smelt", 0.8),
    ]
    listed = (
        "SELECT source_id, round(distance, 6) FROM prediction_neighbors WHERE source_row = 1 ORDER BY rank"
    )
    assert trained.rows(listed) == [
        ("F15", 2),
        ("F16", 2),
        ("F19", 10.59481),
        ("F23", 20.5),
        ("F21", 25.317978),
    ]


@pytest.mark.parametrize("factor", [1, 10])
def test_the_standard_scaler_makes_the_unit_irrelevant(user, factor):
    rows = [[id_, name, round(float(length) * factor, 1), weight] for id_, name, length, weight in FISH_ROWS]
    user.runs("ingest", user.saves("fish.csv", LABELED, rows), "--id", "fish_id")
    user.runs("train", "--k", 5)
    user.runs("score", user.saves("q.csv", "length,weight", [[25 * factor, 150]]))
    assert user.rows("SELECT predicted_label, vote_fraction FROM predictions") == [("Bream", 1)]
    assert [name for name, _ in neighbors(user)] == ["F01", "F02", "F03", "F04", "F08"]


def test_k_of_all_samples_gives_the_majority_and_no_made_up_accuracy(trained):
    assert "Too few rows to evaluate" in trained.runs("train", "--k", 49).out
    trained.runs("score", FISH)
    assert trained.rows(
        "SELECT species, predicted_label, count(*) FROM predictions GROUP BY ALL ORDER BY 1"
    ) == [
        ("Bream", "Bream", 35),
        ("Smelt", "Bream", 14),
    ]
    assert trained.value("SELECT accuracy FROM models WHERE is_live") is None
    assert trained.column("SELECT DISTINCT len(neighbor_ids) FROM predictions") == [25]


def test_a_setting_lifts_the_limit_on_listed_neighbors(trained):
    trained.sets("[scoring]\nmax_listed_neighbors = 1000")
    trained.runs("train", "--k", 49)
    trained.runs("score", trained.saves("q.csv", "length,weight / 30,600"))
    assert sorted(trained.value("SELECT neighbor_ids FROM predictions")) == list(range(1, 50))


@pytest.mark.parametrize(
    ("training", "query", "options", "winner", "fractions", "is_tie"),
    [
        (
            "Perch,20 / " * 3 + "Roach,20 / " * 5,
            20,
            ["--k", 5],
            "Roach",
            {"Roach": 0.625, "Perch": 0.375},
            False,
        ),
        (
            "Roach,20 / " * 5 + "Perch,20 / " * 3,
            20,
            ["--k", 5],
            "Roach",
            {"Roach": 0.625, "Perch": 0.375},
            False,
        ),
        ("Roach,20.1 / Bream,25", 20, ["--k", 2], "Roach", {"Roach": 0.5, "Bream": 0.5}, True),
        ("Roach,20.1 / Zander,25", 20, ["--k", 2], "Roach", {"Roach": 0.5, "Zander": 0.5}, True),
        ("Perch,25.3 / Roach,25.5", 25.4, ["--k", 1], "Perch", {"Perch": 0.5, "Roach": 0.5}, True),
        (
            "Pike,20 / Perch,20.1 / Perch,20.2",
            20,
            ["--k", 3, "--weights", "distance"],
            "Pike",
            {"Pike": 1},
            False,
        ),
        ("Perch,1000000003 / Roach,1000000001", 1e9, ["--k", 2], "Roach", {"Roach": 0.5, "Perch": 0.5}, True),
    ],
)
def test_votes(user, training, query, options, winner, fractions, is_tie):
    user.runs("ingest", user.saves("t.csv", f"species,length / {training}"), "--features", "length")
    user.runs("train", "--scaler", "none", *options)
    user.runs("score", user.saves("q.csv", "length", [[query]]))
    assert user.rows("SELECT predicted_label, vote_fractions, is_tie FROM predictions") == [
        (winner, pytest.approx(fractions), is_tie)
    ]


def test_samples_tied_with_the_kth_share_its_vote(user):
    points = "class,x,y / A,1,2 / A,2,3 / B,3,3 / B,5,3 / C,1,6 / C,4,5"
    user.runs("ingest", user.saves("t.csv", points), "--features", "x,y")
    user.runs("train", "--k", 3, "--scaler", "none")
    user.runs("score", user.saves("q.csv", "x,y / 2,4"))
    assert user.rows(ANSWERS) == [("A", pytest.approx({"A": 4 / 9, "B": 3 / 9, "C": 2 / 9}), 5, False)]


def test_a_constant_feature_gets_scale_one_and_a_notice(user):
    rows = [[name, length, 14.62] for _, name, length, _ in catch(1000, 1)]
    user.runs("ingest", user.saves("t.csv", "species,length,mesh", rows), "--features", "length,mesh")
    assert "mesh is constant" in user.runs("train", "--k", 5).err
    assert user.rows("SELECT stddev, scale FROM scaling_stats WHERE feature = 'mesh'") == [(0, 1)]
    user.runs("score", user.saves("q.csv", "length,mesh / 12,15.62"))
    assert user.rows("SELECT predicted_label, neighbor_distances[1] FROM predictions") == [
        ("Smelt", pytest.approx(1))
    ]


def test_rows_without_a_distance_are_rejects(trained):
    trained.runs("train", "--k", 3, "--metric", "cosine", "--scaler", "none")
    trained.runs("score", trained.saves("q.csv", "length,weight / 0,0 / 30,600 / 1e300,1 / 12,x"))
    rejects = trained.rows("SELECT source_row, reason, raw_row FROM rejects ORDER BY 1")
    assert [row for row, *_ in rejects] == [1, 3, 4]
    assert "zero vector" in rejects[0][1] and rejects[0][2] == "0,0"
    assert trained.rows("SELECT rows_read, rows_accepted, rows_rejected FROM batches")[-1] == (4, 1, 3)


@pytest.mark.parametrize("seed", range(4))
def test_a_grid_of_ties_agrees_with_the_oracle_in_any_order_and_chunking(tmp_path, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    width, k, weights = int(rng.integers(1, 4)), int(rng.integers(1, 30)), ["uniform", "distance"][seed % 2]
    values, queries = rng.integers(6, size=(200, width)) / 2, rng.integers(12, size=(90, width)) / 4
    labels, names = rng.choice(["a", "b", "c"], 200), [f"x{at}" for at in range(width)]
    results = []
    for order, chunk_rows, threads in ((np.arange(200), None, 1), (rng.permutation(200), 7, 3)):
        monkeypatch.setattr("knnbatch.scoring.score.cores", lambda threads=threads: threads)
        user = User(tmp_path / str(threads))
        samples = pa.table({"label": labels[order], **dict(zip(names, values[order].T, strict=True))})
        user.workspace.ingest(samples, features=names)
        user.workspace.train(k, weights=weights)
        user.workspace.score(pd.DataFrame(queries, columns=names), chunk_rows=chunk_rows, accept=True)
        results.append(
            (
                user.rows(ANSWERS),
                user.rows("FROM scaling_stats"),
                user.rows("SELECT accuracy, data_fingerprint FROM models"),
            )
        )
    assert results[0] == results[1]
    table = oracle.distance_table(values / values.std(0), queries / values.std(0))
    for (label, fractions, voters, is_tie), distances in zip(results[0][0], table, strict=True):
        right = oracle.vote(distances, labels, k, weights)
        assert (label, voters, is_tie) == (right.winner, right.voter_count, right.is_tie)
        assert fractions == pytest.approx(right.fractions)


def test_row_numbers_run_through_chunks_and_rejects(trained):
    rows = [[number, 30, "" if number % 7 == 0 else 500 + number, f"n{number}"] for number in range(1, 201)]
    trained.runs("score", trained.saves("q.csv", f"{UNLABELED},note", rows), "--chunk-rows", 9)
    assert trained.rows("SELECT source_row, source_id, weight, note FROM predictions ORDER BY 1") == [
        (number, str(number), weight, note) for number, _, weight, note in rows if weight
    ]
    assert trained.column("SELECT source_row FROM rejects ORDER BY 1") == list(range(7, 201, 7))
    weights = np.array([row[2] for row in rows if row[2]])
    summary = "SELECT mean, stddev, min, training_mean FROM batch_features WHERE batch_id = 2"
    assert trained.rows(f"{summary} AND feature = 'weight'") == [
        pytest.approx((weights.mean(), weights.std(), 501, 444.5))
    ]


def test_gzip_and_parquet_give_what_csv_gives(trained):
    plain = trained.saves("a.csv", UNLABELED, unlabeled(catch(30, 1, ("Bream", "Smelt"))))
    (trained.folder / "b.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    pq.write_table(pa.csv.read_csv(plain), trained.folder / "c.parquet")
    trained.runs("score", trained.folder / "[abc].*", "--append")
    alike = (
        "SELECT count(*) FROM predictions GROUP BY source_row, source_id, vote_fractions, neighbor_distances"
    )
    assert trained.column(alike) == [3] * 30


def test_columns_named_like_ours_are_carried_under_another_name(user):
    rows = [[name, length, weight, "b7", "x"] for _, name, length, weight in FISH_ROWS]
    header = 'species,Label,"we""ight; --",batch_id,rank'
    user.runs(
        "ingest",
        user.saves("t.csv", header, rows),
        "--label",
        "species",
        "--features",
        'Label,"we""ight; --"',
    )
    user.runs("train", "--k", 3)
    user.runs("score", user.saves("q.csv", header, rows[:1]))
    assert user.rows('SELECT input_label, "we""ight; --", input_batch_id, batch_id FROM predictions') == [
        (25.4, 242, "b7", 2)
    ]
    for view in PUBLIC_VIEWS:
        user.runs("sql", f"FROM {view}")
    assert user.json("explain", "--file", "q.csv", "--row", 1)["raw"] == {"Label": 25.4, 'we"ight; --': 242}


@pytest.mark.parametrize(
    ("command", "text", "words"),
    [
        ("score", "length / 30", ["q.csv", "weight"]),
        ("score", "", ["q.csv"]),
        ("score", "length,weight", ["q.csv"]),
        ("ingest", "species,length / Bream,30", ["q.csv", "weight"]),
    ],
)
def test_a_bad_file_gets_a_message_and_nothing_is_written(trained, command, text, words):
    before = trained.published()
    message = trained.is_refused(command, trained.saves("q.csv", text))
    assert all(word in message for word in words)
    assert trained.published() == before
    assert not list((trained.root / ".staging").iterdir())


def test_refusals_before_there_is_a_model(user):
    assert "no model yet" in user.is_refused("score", FISH)
    assert "ingest" in user.is_refused("train")
    assert not user.root.exists()
    user.runs("ingest", user.saves("t.csv", LABELED, FISH_ROWS[:3]))
    assert "no model yet" in user.is_refused("score", FISH)
    message = user.is_refused("train", "--k", 5)
    assert "5" in message and "3" in message
    assert user.rows("FROM models") == []


def test_one_bad_file_does_not_stop_the_others(trained):
    good = trained.saves("good.csv", "length,weight / 30,600")
    useless = trained.saves("useless.csv", "length,weight / 30,UNK")
    with pytest.raises(DeliveryError, match=r"gone\.csv") as raised:
        trained.workspace.score(trained.folder / "gone.csv", useless, good)
    assert [outcome.state for outcome in raised.value.outcomes] == ["failed", "failed", "published"]
    assert trained.column("SELECT source_file FROM predictions") == ["good.csv"]
    assert trained.rows("SELECT source_file, column_name, value FROM rejects") == [
        ("useless.csv", "weight", "UNK")
    ]


def test_a_dry_run_shows_everything_and_writes_nothing(user):
    path = user.saves("t.csv", LABELED, [*FISH_ROWS, ["F50", "Smelt", 12, "UNK"]])
    shown = user.runs("ingest", path, "--dry-run").out
    assert all(part in shown for part in ("50 rows read", "label: species", "length, weight", "'UNK'"))
    assert not user.root.exists()
    user.runs("ingest", FISH)
    before = {path: path.read_bytes() for path in user.root.rglob("*") if path.is_file()}
    assert "would be held" in user.is_refused("ingest", path, "--dry-run")
    assert {path: path.read_bytes() for path in user.root.rglob("*") if path.is_file()} == before


def test_the_first_ingest_is_remembered_and_fixes_the_features(user):
    user.sets("# Our lake.\n[scoring]\nchunk_rows = 10")
    user.runs(
        "ingest", user.saves("a.csv", "tag,kind,length,weight", FISH_ROWS), "--label", "kind", "--id", "tag"
    )
    user.runs("ingest", user.saves("b.csv", "Weight,Length ,KIND,tag / 600,31,bream ,X1"))
    assert user.rows("SELECT label, length FROM training_samples WHERE source_id = 'X1'") == [("Bream", 31)]
    assert "# Our lake." in (user.root / "knnbatch.toml").read_text()
    assert "length, weight" in user.is_refused(
        "ingest", user.saves("c.csv", "kind,length / A,1"), "--features", "length"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[scoring]\nchunk = 5", "scoring.chunk is not a known setting"),
        ("[training]\nk = 0", "training.k"),
        ("k =", "TOML"),
    ],
)
def test_wrong_settings_are_refused(trained, text, words):
    trained.sets(text)
    assert words in trained.is_refused("train")


@pytest.mark.parametrize("arguments", [["train", "--k", "0"], ["train", "--metric", "x"], ["score"], ["fly"]])
def test_wrong_usage_has_status_two(user, arguments):
    assert user.tries(*arguments).status == 2


@pytest.mark.parametrize("is_created", [False, True])
def test_every_view_works_empty(user, is_created):
    if is_created:
        user.workspace.create()
    assert sorted(user.column("SHOW TABLES")) == sorted(PUBLIC_VIEWS)
    assert [user.rows(f"FROM {view}") for view in PUBLIC_VIEWS] == [[]] * len(PUBLIC_VIEWS)
    assert user.root.exists() == is_created


def test_a_moved_workspace_works_with_any_client(trained, monkeypatch):
    trained.runs("score", trained.saves("a.csv", "length,weight / 30,600"))
    trained.root = shutil.move(trained.root, trained.folder / "O'Neil [1] length=5")
    client = duckdb.connect()
    monkeypatch.chdir(trained.root)
    client.execute((trained.root / "views.sql").read_text())
    trained.runs("score", trained.saves("b.csv", "length,weight,crew / 12,10,north"))
    query = "SELECT length, predicted_label, crew FROM predictions ORDER BY 1"
    assert (
        client.sql(query).fetchall() == trained.rows(query) == [(12, "Smelt", "north"), (30, "Bream", None)]
    )
    folder = trained.root / trained.value("SELECT folder FROM batches WHERE source_file = 'b.csv'")
    assert list(pd.read_parquet(next(folder.glob("predictions*"))).predicted_label) == ["Smelt"]


@pytest.mark.parametrize("damage", [b"", b"not a database" * 1000])
def test_the_private_database_is_rebuilt_from_what_is_published(trained, damage):
    (trained.root / "private.duckdb").write_bytes(damage)
    assert "No new version" in trained.runs("train", "--k", 5).out
    with duckdb.connect(trained.root / "private.duckdb") as private:
        assert private.sql("SELECT count(*) FROM samples").fetchall() == [(49,)]


def test_a_newer_format_is_refused(trained):
    (trained.root / "format.json").write_text('{"format": 99}')
    assert "format 99" in trained.is_refused("sql", "FROM models")
    assert "format 99" in trained.is_refused("ingest", FISH)


def test_someones_own_folder_is_not_made_a_workspace(tmp_path):
    (tmp_path / "views.sql").write_text("SELECT 1")
    with pytest.raises(KnnbatchError, match=r"views\.sql is in the way"):
        Workspace(tmp_path).ingest(FISH)
    assert [path.name for path in tmp_path.iterdir()] == ["views.sql"]


def test_the_noaa_survey_beats_plain_knn_in_any_row_order(tmp_path, real_data):
    with gzip.open(real_data / "noaa_survey.csv.gz", "rt") as file:
        header, *rows = csv.reader(file)
    rng, results = np.random.default_rng(0), []
    order, cut = rng.permutation(len(rows)), len(rows) * 4 // 5
    for name, training in (("first", order[:cut]), ("shuffled", rng.permutation(order[:cut]))):
        user = User(tmp_path / name)
        user.runs(
            "ingest",
            user.saves("t.csv", ",".join(header), (rows[at] for at in training)),
            "--label",
            "common_name",
            "--features",
            "length_mm,weight_g",
        )
        user.runs("train", "--k", 5)
        user.runs("score", user.saves("q.csv", ",".join(header), (rows[at] for at in order[cut:])))
        results.append(user.rows(ANSWERS))
    assert results[0] == results[1]
    accuracy, unfamiliar = user.rows(
        "SELECT avg((predicted_label = common_name)::INT), avg(is_unfamiliar::INT) FROM predictions"
    )[0]
    assert accuracy > 0.5 and unfamiliar < 0.02

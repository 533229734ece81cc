from dataclasses import asdict

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from specimens import bream_and_smelt, read, rows_of, shuffled, simulated

from knnbatch.model.evaluation import choose, evaluate
from knnbatch.model.intervals import interval
from knnbatch.model.options import Options
from knnbatch.model.splits import folds, generator, sample
from knnbatch.model.tuning import tune


def test_every_figure_agrees_with_scikit_learn_on_the_same_folds():
    random = np.random.default_rng(0)
    labels = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    rows = rows_of((random.normal(size=(300, 2)) + labels[:, None]) * [1, 100], labels).ordered
    fold_of, guesses = folds(rows, generator(0, "evaluation")), np.empty((2, 300), int)
    peers = make_pipeline(StandardScaler(), KNeighborsClassifier(5, weights="distance")), GaussianNB()
    for part in (fold_of == fold for fold in range(5)):
        for guess, peer in zip(guesses, peers, strict=True):
            guess[part] = peer.fit(rows.values[~part], rows.labels[~part]).predict(rows.values[part])

    found, true = evaluate(rows, Options(k=5, weights="distance")), rows.labels
    assert (found.method, found.rows) == ("5-fold cross-validation", 300)
    assert [found.accuracy, found.bayes_accuracy] == (guesses == true).mean(axis=1).tolist()
    assert found.majority_accuracy == (true == 0).mean()
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(true, guesses[0]))
    precision, recall, _, support = metrics.precision_recall_fscore_support(true, guesses[0])
    np.testing.assert_allclose([found.precision, found.recall, found.support], [precision, recall, support])
    confusion = np.zeros((3, 3))
    confusion[found.confusion.true, found.confusion.predicted] = found.confusion.counts
    assert np.array_equal(confusion, metrics.confusion_matrix(true, guesses[0]))


def test_folds_are_stratified_and_keep_groups_whole():
    alone = simulated(503).ordered
    counts = np.bincount(5 * alone.labels + folds(alone, generator(0, ""))).reshape(3, 5)
    assert np.ptp(counts, axis=1).max() <= 1
    grouped = simulated(500, group_size=4).ordered
    fold_of = folds(grouped, generator(0, ""))
    assert len(set(zip(grouped.groups, fold_of, strict=True))) == len(set(grouped.groups))
    assert np.ptp(np.bincount(fold_of)) < 30


def test_an_even_sample_gives_what_small_labels_cannot_use_to_the_rest():
    rows = rows_of(np.arange(1105), np.repeat([0, 1, 2], [1000, 5, 100]))
    drawn = sample(rows, 125, generator(0, ""), evenly=True)
    assert np.bincount(rows.labels[np.unique(drawn)]).tolist() == [60, 5, 60]


def test_tuning_on_noise_earns_no_credit():
    random = np.random.default_rng(0)
    sets = [rows_of(random.lognormal(size=(40, 3)), np.arange(40) % 2) for _ in range(5)]
    results = [choose(rows, Options()) for rows in sets]
    assert results[0][1].method == "5-fold nested cross-validation"
    assert np.mean([max(trial.score for trial in tuning.trials) for tuning, _ in results]) > 0.62
    assert np.mean([evaluation.accuracy for _, evaluation in results]) < 0.57


@pytest.mark.parametrize("fish", [100, 1500])
def test_repeated_fish_do_not_vouch_for_each_other(fish):
    random, groups = np.random.default_rng(0), np.arange(4 * fish) // 4
    values, labels = random.normal(size=(fish, 2))[groups], random.integers(2, size=fish)[groups]
    assert evaluate(rows_of(values, labels), Options(k=1)).accuracy > 0.95
    honest = evaluate(rows_of(values, labels, groups), Options(k=1))
    assert honest.accuracy_low < 0.5 < honest.accuracy_high


def test_large_data_is_judged_on_a_part_and_tuned_once():
    rows = simulated(6000)
    tuning, evaluation = choose(rows, Options())
    assert (evaluation.method, evaluation.rows) == ("20% held out", 1200)
    assert max(trial.rows for trial in tuning.trials) == 4800


def test_a_held_out_negative_value_has_the_final_model_tuned_anew():
    rows = simulated(6000).ordered
    lowest = np.flatnonzero(np.diff(rows.labels, prepend=-1))[0]
    seed = next(seed for seed in range(99) if folds(rows, generator(seed, "evaluation"))[lowest] == 0)
    values = rows.values.copy()
    values[lowest, 0] = -1
    rows, options = rows_of(values, rows.labels), Options(log=True, metric="euclidean", seed=seed)
    assert choose(rows, options)[0] == tune(rows, options)


@pytest.mark.parametrize(("count", "group_size"), [(80, None), (80, 3), (6000, 5)])
def test_row_order_and_threads_change_nothing(count, group_size):
    rows = simulated(count, group_size=group_size)
    one, other = choose(rows, Options(), 1), choose(shuffled(rows)[0], Options(), 2)
    assert one[0] == other[0]
    np.testing.assert_equal(asdict(one[1]), asdict(other[1]))


def test_too_few_rows_are_not_judged_but_make_a_model():
    fish = bream_and_smelt()
    tuning, evaluation = choose(fish, Options(k=49))
    assert (tuning.spec.k, evaluation) == (49, None)
    assert not fish.classifier(tuning.spec).answer(fish.values).decisions.winners.any()
    assert evaluate(rows_of([1, 2, 3], [0, 0, 1]), Options()) is None
    assert evaluate(rows_of(fish.values, fish.labels, [0] * 49), Options()) is None


def test_labels_with_one_or_two_samples():
    fish = bream_and_smelt()
    rows = rows_of([*fish.values, [90, 4000], [60, 20], [61, 21]], [*fish.labels, 2, 3, 3])
    found = evaluate(rows, Options(k=1))
    assert found.support.tolist() == [35, 14, 1, 2]
    assert found.recall.tolist() == [1, 1, 0, 1]
    assert np.isnan(found.precision[2])


@pytest.mark.parametrize(
    ("groups", "size", "alike"), [(200, 1, 0), (40, 10, 0.5), (8, 50, 0.3), (3, 200, 0.5)]
)
def test_the_interval_covers_the_true_accuracy(groups, size, alike):
    random, units, covered = np.random.default_rng(0), np.arange(groups * size) // size, []
    for _ in range(600):
        weight = 1 / alike - 1 if alike else 1e9
        chances = random.beta(0.8 * weight, 0.2 * weight, groups)
        low, high = interval(random.random(len(units)) < chances[units], units)
        covered.append(low <= 0.8 <= high)
    assert np.mean(covered) > 0.93


def test_without_groups_the_interval_is_wilsons():
    assert interval(np.arange(100) < 90, np.arange(100)) == pytest.approx((0.8256, 0.9448), abs=1e-4)
    assert interval(np.ones(49, bool), np.arange(49)) == pytest.approx((0.9273, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "least"), [("fish_market.csv", 0.95), ("InchLake2.csv", 0.76), ("noaa_survey.csv.gz", 0.52)]
)
def test_default_training_is_accurate_on_real_fish(real_data, name, least):
    assert evaluate(read(real_data / name)[0], Options(), 2).accuracy >= least


def test_default_training_is_accurate_on_iris():
    assert evaluate(rows_of(*load_iris(return_X_y=True)), Options()).accuracy >= 0.95

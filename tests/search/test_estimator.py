"""`KNNClassifier` among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from knnbatch import KnnbatchError, KNNClassifier
from knnbatch.model.spec import METRICS

VALUES, LABELS = load_iris(return_X_y=True)


def first_label_on_a_tie(estimator):
    reason = "It demands the first label on a tied vote, where the nearest voter decides."
    return {"check_classifiers_train": reason} if estimator.weights == "uniform" else {}


@parametrize_with_checks(
    [KNNClassifier(), KNNClassifier(weights="distance")], expected_failed_checks=first_label_on_a_tie
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    grid = {
        "knnclassifier__n_neighbors": np.array([1, 7]),
        "knnclassifier__metric": ["jaccard", "within-class"],
    }
    search = GridSearchCV(make_pipeline(StandardScaler(), KNNClassifier()), grid, error_score="raise")
    assert search.fit(VALUES, LABELS).best_params_["knnclassifier__metric"] == "within-class"
    assert search.best_score_ > 0.95


@pytest.mark.parametrize("metric", METRICS)
def test_clones_and_pickles_answer_alike(metric):
    model = KNNClassifier(7, metric=metric, p=3).fit(VALUES, LABELS)
    expected = model.predict_proba(VALUES)
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(VALUES, LABELS)):
        np.testing.assert_array_equal(copy.predict_proba(VALUES), expected)


@pytest.mark.parametrize("metric", ["mahalanobis", "within-class"])
def test_covariances_survive_constant_and_collinear_features(metric):
    wider = np.column_stack([VALUES, np.full(150, 14.62), 2 * VALUES[:, 0]])
    plain, padded = (KNNClassifier(metric=metric).fit(X, LABELS).kneighbors(X)[0] for X in (VALUES, wider))
    np.testing.assert_allclose(padded, plain)
    assert KNNClassifier(1, metric=metric).fit(np.ones((3, 2)), [0, 1, 1]).predict([[1, 2]]) == [1]


def test_frames_text_labels_and_any_array_layout():
    frame, names = pd.DataFrame(VALUES, columns=list("abcd")), np.array(["x", "y", "z"])[LABELS]
    model = KNNClassifier().fit(VALUES, names)
    expected = model.predict(VALUES)
    frozen = VALUES.copy()
    frozen.flags.writeable = False
    for queries in (np.asfortranarray(VALUES), frozen, VALUES.tolist(), VALUES.repeat(2, axis=0)[::2]):
        np.testing.assert_array_equal(model.predict(queries), expected)
    np.testing.assert_array_equal(model.fit(frame, names).predict(frame), expected)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])


def test_without_queries_each_sample_gets_the_others():
    values = np.random.default_rng(0).normal(size=(150, 3))
    ours, theirs = (kind().fit(values, LABELS).kneighbors() for kind in (KNNClassifier, KNeighborsClassifier))
    np.testing.assert_allclose(ours, theirs)
    rows = KNNClassifier(2).fit(np.ones((4, 1)), [0, 0, 1, 1]).kneighbors(return_distance=False)
    assert rows.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


@pytest.mark.parametrize("n_neighbors", [0, -1, 2.5, "3", True, 151])
def test_an_unusable_number_of_neighbors_is_refused(n_neighbors):
    with pytest.raises(KnnbatchError, match="n_neighbors"):
        KNNClassifier().fit(VALUES, LABELS).kneighbors(VALUES, n_neighbors)

"""The time of tuning beside scikit-learn's GridSearchCV over the same settings, on equal threads."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from benchmarks.accuracy import noaa
from benchmarks.data import REAL_DATA
from benchmarks.tables import print_table
from knnbatch.model.options import Options
from knnbatch.model.rows import Rows
from knnbatch.model.spec import COVARIANCE_METRICS, Spec
from knnbatch.model.tuning import tune
from knnbatch.threads import cores

Result = TypeVar("Result")

ROWS = 20_000
SCALERS = {
    "standard": preprocessing.StandardScaler(),
    "minmax": preprocessing.MinMaxScaler(),
    "robust": preprocessing.RobustScaler(),
    "none": "passthrough",
}
WHITENERS = {"mahalanobis": PCA(whiten=True), "within-class": LinearDiscriminantAnalysis()}


def candidate(spec: Spec) -> dict[str, list[Any]]:
    """One setting as scikit-learn spells it."""
    return {
        "log": [preprocessing.FunctionTransformer(np.log) if spec.log else "passthrough"],
        "scale": [SCALERS[spec.scaler]],
        "whiten": [WHITENERS.get(spec.metric, "passthrough")],
        "knn__metric": ["euclidean" if spec.metric in COVARIANCE_METRICS else spec.metric],
        "knn__n_neighbors": [spec.k],
        "knn__weights": [spec.weights],
    }


def grid_search(rows: Rows, specs: list[Spec]) -> None:
    steps = [*((name, "passthrough") for name in ("log", "scale", "whiten")), ("knn", KNeighborsClassifier())]
    search = GridSearchCV(
        Pipeline(steps), [*map(candidate, specs)], refit=False, n_jobs=cores(), error_score="raise"
    )
    search.fit(rows.values, rows.labels)


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main() -> None:
    if not REAL_DATA.is_dir():
        print("The NOAA survey is absent, so tuning is not timed. KNNBATCH_REAL_DATA names its folder.")
        return
    survey, order = noaa(), np.random.default_rng(0).permutation
    some = np.sort(order(len(survey))[:ROWS])
    # Both sides load their code and start their workers before the clock runs.
    tune(survey.part(some[::10]), Options(), cores())
    grid_search(survey.part(some[::10]), [Spec()] * cores())

    tuning, ours = timed(lambda: tune(survey.part(some), Options(), cores()))
    specs = [trial.spec for trial in tuning.trials]
    _, theirs = timed(lambda: grid_search(survey.part(some), specs))
    whole, ours_on_all = timed(lambda: tune(survey, Options(), cores()))
    print_table(
        f"Tuning on the NOAA survey, {cores()} threads",
        ["rows", "settings", "knnbatch, s", "GridSearchCV (5-fold), s", "times faster", "chosen"],
        [
            [f"{ROWS:,}", len(specs), ours, theirs, f"{theirs / ours:.0f}", tuning.spec],
            [f"{len(survey):,}", len(whole.trials), ours_on_all, "not run", "", whole.spec],
        ],
    )


if __name__ == "__main__":
    main()

"""Accuracy of default training beside scikit-learn, on outer folds that none of them has seen."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import REAL_DATA, simulated_fish
from benchmarks.tables import print_table
from knnbatch.model.options import Options
from knnbatch.model.rows import Rows
from knnbatch.model.tuning import tune
from knnbatch.threads import cores

GRID_KS = (1, 3, 5, 9, 15, 29, 57, 111, 211)
#: The grid search picks its setting on at most this many rows, and is then fitted on all.
GRID_ROWS = 10_000


def rows_of(values: np.ndarray | pd.DataFrame, labels: np.ndarray | pd.Series) -> Rows:
    names, numbers = np.unique(labels, return_inverse=True)
    return Rows(np.array(values, np.float64, order="C"), numbers, len(names))


def labeled(table: pd.DataFrame, label: str, features: list[str]) -> Rows:
    """The rows that have a label and every measurement."""
    values = table[features].apply(pd.to_numeric, errors="coerce")
    is_whole = values.notna().all(axis=1) & table[label].notna()
    return rows_of(values[is_whole], table[label][is_whole].str.strip().str.lower())


def noaa() -> Rows:
    return labeled(pd.read_csv(REAL_DATA / "noaa_survey.csv.gz"), "common_name", ["length_mm", "weight_g"])


def data_sets() -> Iterator[tuple[str, Rows]]:
    if REAL_DATA.is_dir():
        market = pd.read_csv(REAL_DATA / "fish_market.csv")
        yield "Fish Market", labeled(market, "Species", list(market.columns[1:]))
        yield "Inch Lake", labeled(pd.read_csv(REAL_DATA / "InchLake2.csv"), "species", ["length", "weight"])
        yield "NOAA survey", noaa()
        henrys = pd.read_excel(REAL_DATA / "henrys_lake.xlsx", engine="calamine")
        yield "Henrys Lake", labeled(henrys, "Species", ["length", "weight"])
        digits = np.loadtxt(REAL_DATA / "pendigits.tra", delimiter=",")
        yield "pendigits", rows_of(digits[:, :-1], digits[:, -1])
    else:
        print("The public fish data is absent, and is skipped. KNNBATCH_REAL_DATA names its folder.")
    for name in ("iris", "wine", "digits", "breast_cancer"):
        yield name.replace("_", " "), rows_of(*getattr(datasets, f"load_{name}")(return_X_y=True))
    yield "simulated fish", rows_of(*simulated_fish(1000, 4, 0, rounded=True))
    for name, shape in {
        "noise features": {"n_samples": 600, "n_features": 25, "n_informative": 4, "n_classes": 3},
        "imbalance": {"n_samples": 800, "n_features": 8, "n_informative": 4, "weights": [0.93]},
        "few rows": {"n_samples": 60, "n_features": 100, "n_informative": 10},
    }.items():
        yield f"simulated, {name}", rows_of(*datasets.make_classification(**shape, random_state=0))


def guesses(training: Rows, values: np.ndarray) -> list[np.ndarray]:
    """Of scaled scikit-learn at k=5, of its grid search over k and weights, and of default training."""
    usual = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier(5))])
    some = np.random.default_rng(0).permutation(len(training))[:GRID_ROWS]
    grid = {
        "knn__n_neighbors": [k for k in GRID_KS if 2 * k < len(some)],
        "knn__weights": ["uniform", "distance"],
    }
    search = GridSearchCV(usual, grid, refit=False, n_jobs=cores())
    best = search.fit(training.values[some], training.labels[some]).best_params_
    peers = [
        usual.set_params(**given).fit(training.values, training.labels).predict(values)
        for given in ({}, best)
    ]
    ours = training.classifier(tune(training, Options(), cores()).spec)
    return [*peers, ours.answer(values, 1, cores()).decisions.winners]


def compared(name: str, rows: Rows) -> list[object]:
    """Small sets are split anew several times. Of the largest, one fold is judged."""
    repeats = 4 if len(rows) < 200 else 2 if len(rows) < 1000 else 1
    outer = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    splits = list(outer.split(rows.values, rows.labels))[: 1 if len(rows) > 100_000 else None]
    hits = np.hstack(
        [guesses(rows.part(fit), rows.values[held]) == rows.labels[held] for fit, held in splits]
    )
    usual, searched, ours = 100 * hits.mean(axis=1)
    scores = (f"{score:.1f}" for score in (usual, searched, ours))
    return [name, "{:,} x {}".format(*rows.values.shape), len(splits), *scores, f"{ours - usual:+.1f}"]


def main() -> None:
    header = ["data", "shape", "outer folds", "scikit-learn, k=5", "its grid search", "knnbatch", "over k=5"]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        print_table("Accuracy, per cent", header, (compared(*named) for named in data_sets()))


if __name__ == "__main__":
    main()

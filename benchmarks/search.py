"""`KNNClassifier.kneighbors` and `fit` beside the exact peers, with equal threads and checked answers."""

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from pyarrow import csv
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.data import REAL_DATA, simulated_fish
from benchmarks.tables import print_table
from knnbatch import KNNClassifier
from knnbatch.search.index import Index
from knnbatch.search.metrics import Metric
from knnbatch.threads import cores

THREADS = cores()
OURS, FAISS = "knnbatch", "FAISS flat"
POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "minkowski": 3}

#: From queries and k to distances.
Search = Callable[[np.ndarray, int], np.ndarray]


class Shape(NamedTuple):
    kind: str
    rows: int
    features: int
    queries: int  #: At k=1. A larger k gets fewer.
    ks: tuple[int, ...] = (1, 5, 25, 201)
    metric: str = "euclidean"


NARROW = [
    Shape("fish", 159, 2, 400_000, (1, 5, 25)),
    Shape("rounded fish", 159, 6, 400_000, (1, 5, 25)),
    Shape("uniform", 2_000, 3, 200_000),
    Shape("Gaussian", 10_000, 8, 20_000),
    Shape("fish", 100_000, 2, 200_000),
    Shape("rounded fish", 100_000, 2, 200_000),
    Shape("fish", 100_000, 6, 100_000),
    Shape("rounded fish", 100_000, 6, 100_000, (5,)),
    Shape("Gaussian", 100_000, 4, 100_000, (1, 25)),
    Shape("uniform", 1_000_000, 2, 200_000, (1, 25)),
    Shape("fish", 1_000_000, 6, 50_000, (5, 201)),
    Shape("NOAA", 287_385, 2, 71_847),
    *(Shape("fish", 100_000, 4, 50_000, (5,), name) for name in ("manhattan", "chebyshev", "minkowski")),
    *(Shape("fish", 100_000, 4, 50_000, (5,), name) for name in ("cosine", "mahalanobis", "within-class")),
    *(Shape("counts", 10_000, 8, 2_000, (5,), name) for name in ("inner-product", "hamming", "jaccard")),
]
#: Calls of a few milliseconds at most, where Python's share shows.
SHORT = [
    Shape("Gaussian", 1_000, 2, 100, (1, 5, 25)),
    Shape("Gaussian", 1_000, 2, 2_000, (1, 5, 25)),
    Shape("uniform", 10_000, 3, 10_000, (1, 5, 25)),
]
WIDE = [
    Shape("pendigits", 7_494, 16, 3_498),
    Shape("Gaussian", 159, 32, 50_000, (1, 5, 25)),
    Shape("fish", 100_000, 16, 3_000, (5, 201)),
    Shape("Gaussian", 20_000, 16, 3_000),
    Shape("Gaussian", 2_000, 64, 10_000),
    Shape("uniform", 100_000, 32, 1_000, (5, 201)),
    Shape("Gaussian", 20_000, 128, 2_000),
    Shape("Gaussian", 10_000, 32, 1_000, (5,), "manhattan"),
    Shape("Gaussian", 10_000, 64, 2_000, (5,), "cosine"),
    Shape("Gaussian", 10_000, 64, 2_000, (5,), "inner-product"),
]


def rows_of(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Training rows and queries. All but NOAA and pendigits are simulated."""
    rng, size = np.random.default_rng(0), (shape.rows + shape.queries, shape.features)
    if shape.kind == "NOAA":
        table = csv.read_csv(REAL_DATA / "noaa_survey.csv.gz")
        values = rng.permutation(np.column_stack([table["length_mm"], table["weight_g"]]))
    elif shape.kind == "pendigits":
        parts = [np.loadtxt(REAL_DATA / f"pendigits.{part}", delimiter=",") for part in ("tra", "tes")]
        values = np.concatenate(parts)[:, :-1]
    elif shape.kind.endswith("fish"):
        values = simulated_fish(*size, seed=0, rounded=shape.kind != "fish")[0]
    else:
        draw = {"uniform": rng.uniform, "Gaussian": rng.normal, "counts": partial(rng.poisson, 1.5)}
        values = draw[shape.kind](size=size)
    if shape.kind == "NOAA" or shape.kind.endswith("fish"):
        values = (values - values.mean(axis=0)) / values.std(axis=0)
    values = np.ascontiguousarray(values, np.float64)
    return values[: shape.rows], values[shape.rows :]


def peers(values: np.ndarray, labels: np.ndarray, metric: str) -> dict[str, Search]:
    """Each peer that serves the metric, if need be after the mapping that a careful user would make."""
    if metric == "cosine":
        mapped = peers(_unit_length(values), labels, "euclidean")
        return {name: lambda q, k, f=f: f(_unit_length(q), k) ** 2 / 2 for name, f in mapped.items()}
    if metric in ("mahalanobis", "within-class"):
        means = np.array([values[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
        spread = np.cov((values - means[labels] * (metric == "within-class")).T, bias=True)
        axes = np.linalg.cholesky(np.linalg.inv(spread))
        mapped = peers(values @ axes, labels, "euclidean")
        return {name: lambda q, k, f=f: f(q @ axes, k) for name, f in mapped.items()}
    if metric == "inner-product":
        return {"NumPy": partial(_largest_products, values)}

    import faiss
    import pynanoflann
    from pykdtree.kdtree import KDTree

    power = {"p": 3} if metric == "minkowski" else {}
    learn = NearestNeighbors(metric=metric, n_jobs=THREADS, **power).fit(values)
    found: dict[str, Search] = {"scikit-learn": lambda q, k: learn.kneighbors(q, k)[0]}
    if metric in POWERS:
        scipy = cKDTree(values)
        found["cKDTree"] = lambda q, k: scipy.query(q, k, p=POWERS[metric], workers=THREADS)[0]
    if metric in ("euclidean", "manhattan"):
        nano = pynanoflann.KDTree(metric=f"l{POWERS[metric]}")
        nano.fit(values)
        found["pynanoflann"] = lambda q, k: nano.kneighbors(q, k, n_jobs=THREADS)[0]
    if metric == "euclidean" and values.shape[1] < 128:  # pykdtree refuses more.
        pykd = KDTree(values)
        found["pykdtree"] = lambda q, k: pykd.query(q, k)[0]
    if metric == "euclidean" and values.shape[1] > 8:
        flat = faiss.IndexFlatL2(values.shape[1])
        flat.add(values.astype(np.float32))
        found[FAISS] = lambda q, k: np.sqrt(flat.search(q.astype(np.float32), k)[0])
    return found


def _unit_length(values: np.ndarray) -> np.ndarray:
    return values / np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]


def _largest_products(values: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    blocks = (-queries[start : start + 256] @ values.T for start in range(0, len(queries), 256))
    return np.concatenate([np.sort(np.partition(block, k - 1)[:, :k]) for block in blocks])


def race(entrants: dict[str, Callable[[], Any]]) -> tuple[dict[str, float], dict[str, Any]]:
    """Each entrant's best seconds of up to five turns, and its result. Those far behind stop early."""
    seconds, results = dict.fromkeys(entrants, np.inf), {}
    for turn in range(5):
        to_beat = min(taken for name, taken in seconds.items() if name not in (OURS, FAISS))
        for name, run in entrants.items():
            if not turn or (turn * seconds[name] < 0.8 and (name == FAISS or seconds[name] < 2 * to_beat)):
                start = time.perf_counter()
                results[name] = run()
                seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds, results


def measure(shape: Shape, builds: list[list[Any]]) -> Iterator[list[Any]]:
    """A row of the table for each k. The time to build the index goes to `builds`."""
    values, queries = rows_of(shape)
    labels = np.arange(len(values)) % 7
    model = KNNClassifier(metric=shape.metric, p=3, n_jobs=THREADS).fit(values, labels)
    if shape.metric == "euclidean":
        index, fit = partial(Index, values, Metric.named("euclidean")), partial(model.fit, values, labels)
        seconds, _ = race({OURS: index, "fit": fit, "cKDTree": partial(cKDTree, values)})
        theirs = seconds.pop("cKDTree")
        builds.append([*shape[:3], 1e3 * theirs, *(theirs / ours for ours in seconds.values())])
    searches = {OURS: lambda q, k: model.kneighbors(q, k)[0], **peers(values, labels, shape.metric)}
    for k in shape.ks:
        some = queries[: max(3500, len(queries) * 16 // (k + 15))]
        searches[OURS](some, k)  # Compiling is not searching.
        seconds, distances = race({name: partial(search, some, k) for name, search in searches.items()})
        for name, theirs in distances.items():
            slack = 1e-2 if name == FAISS else 1e-7
            np.testing.assert_allclose(distances[OURS].ravel(), theirs.ravel(), 0, slack, err_msg=name)
        ours, float32 = seconds.pop(OURS), seconds.pop(FAISS, None)
        fastest = min(seconds, key=seconds.__getitem__)
        row = [*shape[:3], shape.metric, k, len(some), round(1e9 * ours / len(some)), fastest]
        yield [*row, seconds[fastest] / ours, float32 / ours if float32 else ""]


def report(title: str, shapes: Iterable[Shape], builds: list[list[Any]]) -> None:
    """Print the shapes' table, and the range of its ratios."""
    ratios = []

    def rows() -> Iterator[list[Any]]:
        for shape in shapes:
            if shape.kind in ("NOAA", "pendigits") and not REAL_DATA.is_dir():
                yield [shape.kind, "skipped: set KNNBATCH_REAL_DATA to its folder"]
                continue
            for row in measure(shape, builds):
                ratios.append(row[-2])
                yield row

    header = ["data", "rows", "features", "metric", "k", "queries", "ns a query", "fastest exact peer"]
    print_table(title, [*header, "times as fast", "times FAISS (float32)"], rows())
    print(f"\nLeast {min(ratios):.2f}, geometric mean {geometric_mean(ratios):.2f}.")


def main() -> None:
    # Spinning OpenMP threads would slow whoever runs next. pykdtree and FAISS read this when imported.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(
        f"\n{THREADS} threads, BLAS kernels for {', '.join(kernels)}. Simulated but for NOAA and pendigits."
    )
    builds: list[list[Any]] = []
    with threadpool_limits(THREADS), warnings.catch_warnings(action="ignore"):
        report("Search, up to 8 features", NARROW, builds)
        report("Search, few queries", SHORT, [])
        report("Search, 16 to 128 features", WIDE, builds)
    header = ["data", "rows", "features", "cKDTree, ms", "index, times as fast", "fit, with its labels"]
    print_table("Building the index", header, builds)


if __name__ == "__main__":
    main()

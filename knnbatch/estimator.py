"""The search and the vote as a scikit-learn estimator."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from knnbatch.errors import KnnbatchError
from knnbatch.model.classifier import Classifier
from knnbatch.model.spec import COVARIANCE_METRICS, METRICS, Spec
from knnbatch.model.statistics import Statistics
from knnbatch.threads import cores


class KNNClassifier(ClassifierMixin, BaseEstimator):
    """Exact k-nearest-neighbors classification whose answers do not depend on the order of the rows.

    Samples that tie with the k-th neighbor share its vote. It does no scaling of its own.

    Parameters
    ----------
    n_neighbors : int
    weights : "uniform" or "distance"
    metric : "minkowski", "euclidean", "manhattan", "chebyshev", "cosine", "inner-product", "mahalanobis",
        "within-class", "hamming" or "jaccard". The two covariance metrics are estimated in `fit`.
    p : float, the power of "minkowski"
    n_jobs : int, the number of threads. None and -1 use all cores, -2 all but one.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "weights": [StrOptions({"uniform", "distance"})],
        "metric": [StrOptions(set(METRICS))],
        "p": [Interval(Real, 1, None, closed="both")],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        metric: str = "minkowski",
        p: float = 2,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.p = p
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Index X (samples, features) with its labels y (samples,)."""
        self._validate_params()
        if _is_plain(X) and type(y) is np.ndarray and y.dtype.kind in "biuU" and y.shape == X.shape[:1]:
            values, labels, self.n_features_in_ = X, y, X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            values, labels = validate_data(self, X, y, dtype=np.float64, order="C")
            check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        codes = self.classes_.searchsorted(labels)
        self.n_samples_fit_ = len(values)
        spec = self._spec()
        self._values = values
        if spec.metric in COVARIANCE_METRICS:
            assert_all_finite(values, input_name="X")
        transform = Statistics(values, codes).transform(spec)
        self._classifier = Classifier(values, codes, len(self.classes_), spec, transform)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The winning label of each row."""
        winners = self._answer(X).decisions.winners
        return self.classes_[winners]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The vote fractions, (rows, labels), in the order of `classes_`."""
        starts, labels, values = self._answer(X).fractions
        fractions = np.zeros((len(starts) - 1, len(self.classes_)))
        fractions[np.repeat(np.arange(len(fractions)), np.diff(starts)), labels] = values
        return fractions

    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Distances and training row numbers of the nearest samples, ordered by (distance, row).

        Without X, each training row's neighbors other than itself.
        """
        index = self._fitted().electorate.index
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
            raise KnnbatchError(f"n_neighbors is {k!r}, but must be a whole number of at least 1.")
        k = int(k)
        distances, rows = self._ask(
            self._values if X is None else X,
            k + (X is None),
            lambda queries: index.neighbors(queries, k + (X is None), self._threads()),
        )
        if X is None:
            others = rows != np.arange(len(rows))[:, None]
            others[others.all(axis=1), -1] = False  # A row may be crowded out by its own repeats.
            distances, rows = distances[others].reshape(-1, k), rows[others].reshape(-1, k)
        return (distances, rows) if return_distance else rows

    def _fitted(self) -> Classifier:
        if not hasattr(self, "_classifier"):
            check_is_fitted(self, "_classifier")
        return self._classifier

    def _spec(self) -> Spec:
        return Spec(int(self.n_neighbors), self.metric, float(self.p), "none", weights=self.weights)

    def _threads(self) -> int:
        jobs = self.n_jobs or -1
        return jobs if jobs > 0 else max(1, cores() + 1 + jobs)

    def _answer(self, X: ArrayLike) -> Any:
        electorate, rule = self._fitted().electorate, self._spec().rule
        return self._ask(X, rule.k, lambda queries: electorate.answer(queries, rule, 1, self._threads()))

    def _ask(self, X: ArrayLike, k: int, search: Callable[[np.ndarray], Any]) -> Any:
        if k > self.n_samples_fit_:
            raise KnnbatchError(f"n_neighbors = {k} is more than n_samples = {self.n_samples_fit_}.")
        plain = _is_plain(X) and X.shape[1] == self.n_features_in_
        if X is not self._values and not (plain and not hasattr(self, "feature_names_in_")):
            X = validate_data(self, X, reset=False, dtype=np.float64, order="C")
        return search(self._classifier.transform.apply(np.asarray(X)))


def _is_plain(X: ArrayLike) -> TypeGuard[np.ndarray]:
    """Plain arrays skip scikit-learn's checks, which would cost more than a small index or search.

    The index makes its own pass for values that are not finite.
    """
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0

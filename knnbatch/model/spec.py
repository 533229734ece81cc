"""The settings of one model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from knnbatch.errors import KnnbatchError

if TYPE_CHECKING:
    from knnbatch.search.metrics import Metric
    from knnbatch.search.vote import Rule

MetricName = Literal[
    "euclidean",
    "manhattan",
    "minkowski",
    "chebyshev",
    "cosine",
    "inner-product",
    "mahalanobis",
    "within-class",
    "hamming",
    "jaccard",
]
Scaler = Literal["standard", "minmax", "robust", "none"]
Weights = Literal["uniform", "distance"]
Target = Literal["accuracy", "balanced-accuracy"]

METRICS: tuple[str, ...] = get_args(MetricName)
#: Euclidean distance after a linear map that comes from a covariance.
COVARIANCE_METRICS = ("mahalanobis", "within-class")
#: These compare values as they are, so they get no scaler unless one is asked for.
UNSCALED_METRICS = ("hamming", "jaccard")


@dataclass(frozen=True)
class Spec:
    """Every choice made. The command line reads the names above, so the search is imported only on use."""

    k: int = 5
    metric: str = "euclidean"
    p: float = 2.0
    scaler: str = "standard"
    log: bool = False
    weights: str = "uniform"
    balanced: bool = False

    def __post_init__(self) -> None:
        if self.metric == "minkowski":
            _ = self.distance  # It refuses a p that the search cannot serve.
        if self.metric == "jaccard" and (self.scaler != "none" or self.log):
            raise KnnbatchError(
                "jaccard compares which values are zero, and a scaler or log would move the zeros. "
                "Use --scaler none and no --log."
            )
        if self.metric == "inner-product" and self.weights == "distance":
            raise KnnbatchError(
                "inner-product can be zero or negative, so 1/distance means nothing. Use uniform weights."
            )

    @property
    def rule(self) -> "Rule":
        from knnbatch.search.vote import Rule

        return Rule(self.k, self.weights == "distance", self.balanced)

    @property
    def distance(self) -> "Metric":
        """The metric between transformed rows."""
        from knnbatch.search.metrics import Metric

        return Metric.named("euclidean" if self.metric in COVARIANCE_METRICS else self.metric, self.p)

    def __str__(self) -> str:
        metric = f"minkowski (p={self.p:g})" if self.metric == "minkowski" else self.metric
        scaler = "no scaler" if self.scaler == "none" else f"{self.scaler} scaler"
        extras = ["log"] * self.log + ["balanced votes"] * self.balanced
        return ", ".join([f"k={self.k}", metric, scaler, f"{self.weights} weights", *extras])

"""What a user asks of training."""

import math
from typing import Literal

from pydantic import PositiveInt

from knnbatch.errors import KnnbatchError
from knnbatch.model.spec import UNSCALED_METRICS, MetricName, Scaler, Spec, Target, Weights
from knnbatch.section import Section

_NAMED_POWERS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class Options(Section):
    """`[training]`, and the options of `train`. Without k, whatever is not given is tuned."""

    k: PositiveInt | Literal["sqrt"] | None = None
    metric: MetricName | None = None
    p: float | None = None
    scaler: Scaler | None = None
    log: bool | None = None
    weights: Weights | None = None
    balanced: bool | None = None
    target: Target = "accuracy"
    group: str | None = None
    seed: int = 0

    def spec(self) -> Spec:
        """The settings given, k aside, and the usual value for all else. Refuses what has no meaning."""
        metric: str = self.metric or ("euclidean" if self.p is None else "minkowski")
        p = 2.0 if self.p is None else self.p
        if self.p is not None and metric not in ("minkowski", _NAMED_POWERS.get(p)):
            raise KnnbatchError(f"p is {p:g}, but {metric} has no p. Leave p out, or use --metric minkowski.")
        if metric == "minkowski":
            metric = _NAMED_POWERS.get(p, metric)
        return Spec(
            metric=metric,
            p=p if metric == "minkowski" else 2.0,
            scaler=self.scaler or ("none" if metric in UNSCALED_METRICS else "standard"),
            log=bool(self.log),
            weights=self.weights or "uniform",
            balanced=bool(self.balanced),
        )


def plain(options: Options) -> Options:
    """One spelling for all options that mean the same."""
    spec, changes = options.spec(), dict[str, object]()
    if options.k or options.metric or options.p is not None:
        changes.update(metric=spec.metric, p=spec.p if spec.metric == "minkowski" else None)
    if options.k:  # Nothing is searched, so there is no target.
        changes.update(scaler=spec.scaler, log=spec.log, weights=spec.weights, balanced=spec.balanced)
        changes.update(target="accuracy")
    return options.model_copy(update=changes)

"""What a user asks of training."""

from typing import Literal

from pydantic import PositiveInt

from knnbatch.model.spec import MetricName, Scaler, Target, Weights
from knnbatch.section import Section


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

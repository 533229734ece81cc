"""The likely cause of a file that is mostly unfamiliar: another unit, or swapped columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cause:
    text: str  #: A clause for the user.
    factors: dict[str, float]  #: What to multiply features by. Empty for a swap.


def likely_cause(
    values: np.ndarray, features: Sequence[str], is_unfamiliar: Callable[[np.ndarray], np.ndarray]
) -> Cause | None:
    """The simplest mistake whose repair makes most of these raw rows familiar."""
    for factor in (0.1, 10, 1000, 0.001):
        for at, name in enumerate(features):
            if is_unfamiliar(values * np.where(np.arange(len(features)) == at, factor, 1)).mean() < 0.2:
                return Cause(f"{name} would fit if multiplied by {factor:g}", {name: factor})
    return None

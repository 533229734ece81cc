"""The 95% interval of an accuracy."""

import math
from statistics import NormalDist

import numpy as np

_Z = NormalDist().inv_cdf(0.975)
#: Few groups say little about how alike the rows of one are. The worst case counts as this many groups more.
_CAUTION = 3


def interval(hits: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """Wilson's interval. Rows of one unit that are right or wrong together count for fewer rows."""
    share, size = float(hits.mean()), len(hits) / _design_effect(hits, units)
    middle = share + _Z**2 / (2 * size)
    reach = _Z * math.sqrt(share * (1 - share) / size + _Z**2 / (4 * size**2))
    low, high = ((middle + side * reach) / (1 + _Z**2 / size) for side in (-1, 1))
    return max(0.0, min(low, share)), min(1.0, max(high, share))


def _design_effect(hits: np.ndarray, units: np.ndarray) -> float:
    """How many times larger the variance of the accuracy is than it would be for independent rows."""
    sizes, share = np.bincount(units).astype(float), hits.mean()
    worst = (sizes**2).sum() / len(hits)
    if share in (0, 1):
        return float(worst)
    seen = ((np.bincount(units, hits) - share * sizes) ** 2).sum() / (len(hits) * share * (1 - share))
    evidence = len(hits) / worst - 1
    return float(max(1.0, (evidence * seen + _CAUTION * worst) / (evidence + _CAUTION)))

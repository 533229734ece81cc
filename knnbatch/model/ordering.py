"""Sorting rows by several keys."""

from collections.abc import Sequence

import numpy as np


def sorting_order(keys: Sequence[np.ndarray]) -> np.ndarray:
    """Row numbers by the first key, then the second, and so on."""
    return np.lexsort(keys[::-1])

"""The 95% interval of an accuracy."""

import math

import numpy as np


def interval(hits: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """Wilson's interval. Rows of one unit that are right or wrong together count for fewer rows."""
    share, size, z = float(hits.mean()), float(units.max() + 1), 1.959964
    middle = share + z * z / (2 * size)
    reach = z * math.sqrt(share * (1 - share) / size + z * z / (4 * size * size))
    return max(0.0, (middle - reach) / (1 + z * z / size)), min(1.0, (middle + reach) / (1 + z * z / size))

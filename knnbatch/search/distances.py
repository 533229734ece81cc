"""The distance formulas, WIDTH points or boxes at a time.

They give reduced distances: the root is taken last, by `finished`, and only for the voters.
"""

import math

import numpy as np

from knnbatch.search.compiled import step
from knnbatch.search.lanes import Lanes, if_below, larger, load, magnitude, spread

SQUARES, SUM, LARGEST, POWERS, WHOLE_POWERS, MISMATCHES, HALF_SQUARES, DOT, JACCARD = range(9)


@step
def _with_gap(formula: int, p: float, total: Lanes, gap: Lanes) -> Lanes:
    """Add one feature's absolute difference to a reduced distance."""
    if formula in (SQUARES, HALF_SQUARES):
        return total + gap * gap
    if formula == LARGEST:
        return larger(total, gap)
    if formula == POWERS:
        return total + gap**p
    if formula == WHOLE_POWERS:
        power = gap
        for _ in range(int(p) - 1):
            power = power * gap
        return total + power
    if formula == MISMATCHES:
        return total + if_below(0.0, gap, 1.0, 0.0)
    return total + gap


@step
def to_leaf(formula: int, p: float, leaves: np.ndarray, leaf: int, query: np.ndarray) -> Lanes:
    """Reduced distances from a query to the points of a leaf. `leaves` is (leaves, features, WIDTH)."""
    total = union = spread(0.0)
    for feature in range(len(query)):
        values = load(leaves, leaf * len(query) + feature)
        if formula == DOT:
            total = total - values * query[feature]
        else:
            total = _with_gap(formula, p, total, magnitude(values - query[feature]))
        if formula == JACCARD:
            union = union + larger(values, query[feature])
    return total / larger(union, 1.0) if formula == JACCARD else total


@step
def to_boxes(formula: int, p: float, boxes: np.ndarray, node: int, query: np.ndarray) -> Lanes:
    """The least reduced distances from a query to the children of a node.

    `boxes` is (nodes, 1 + 2 * features, WIDTH): 0 for a child and infinity for a vacant lane, then each
    feature's low and high edge. Rounding is monotonic, so no point in a box comes out nearer than its box.
    """
    row = node * (1 + 2 * len(query))
    total = load(boxes, row)
    for feature in range(len(query)):
        low, high = load(boxes, row + 1 + 2 * feature), load(boxes, row + 2 + 2 * feature)
        gap = larger(larger(low - query[feature], query[feature] - high), 0.0)
        total = _with_gap(formula, p, total, gap)
    return total


@step
def finished(formula: int, p: float, features: int, reduced: float) -> float:
    """The distance itself, from a reduced distance."""
    if formula == SQUARES:
        return math.sqrt(reduced)
    if formula in (POWERS, WHOLE_POWERS):
        return reduced ** (1.0 / p)
    if formula == HALF_SQUARES:  # Between unit vectors, 1 - cos = |a - b|^2 / 2.
        return reduced / 2.0
    if formula == MISMATCHES:
        return reduced / features
    return reduced

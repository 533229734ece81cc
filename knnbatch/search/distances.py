"""The distance formulas, WIDTH points or boxes at a time.

They give reduced distances: the root is taken last, by `finished`, and only for the voters.
"""

import math

import numpy as np

from knnbatch.search.compiled import step
from knnbatch.search.lanes import WIDTH, Lanes, if_below, larger, load, numbered, spread
from knnbatch.search.tree import Tree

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
def to_leaf(formula: int, p: float, tree: Tree, leaf: int, query: np.ndarray) -> Lanes:
    """Reduced distances from a query to the points of a leaf, and infinity where it has none."""
    total = union = spread(0.0)
    for feature in range(len(query)):
        values = load(tree.leaves, leaf * len(query) + feature)
        if formula == DOT:
            total = total - values * query[feature]
        else:
            total = _with_gap(formula, p, total, abs(values - query[feature]))
        if formula == JACCARD:
            union = union + larger(values, query[feature])
    if formula == JACCARD:
        total = total / larger(union, 1.0)
    return if_below(numbered(), tree.point_count - leaf * WIDTH, total, np.inf)


@step
def to_four(
    formula: int, p: float, leaves: np.ndarray, leaf: int, lane: int, queries: np.ndarray
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Reduced distances from queries, (features, WIDTH), to four points of a leaf, from `lane` on."""
    a = b = c = d = spread(0.0)
    for feature in range(len(queries)):
        values, points = load(queries, feature), leaves[np.uint64(leaf), feature]
        a = _with_gap(formula, p, a, abs(points[np.uint64(lane)] - values))
        b = _with_gap(formula, p, b, abs(points[np.uint64(lane + 1)] - values))
        c = _with_gap(formula, p, c, abs(points[np.uint64(lane + 2)] - values))
        d = _with_gap(formula, p, d, abs(points[np.uint64(lane + 3)] - values))
    return a, b, c, d


@step
def from_box(
    formula: int, p: float, boxes: np.ndarray, node: int, low: np.ndarray, high: np.ndarray
) -> Lanes:
    """The least reduced distances from a box, or a query as both its corners, to the children of a node.

    `boxes` is (nodes, 1 + 2 * features, WIDTH): 0 for a child and infinity for a vacant lane, then each
    feature's low and high edge. Rounding is monotonic, so no point in a box comes out nearer than its box.
    """
    row = node * (1 + 2 * len(low))
    total = load(boxes, row)
    for feature in range(len(low)):
        lows, highs = load(boxes, row + 1 + 2 * feature), load(boxes, row + 2 + 2 * feature)
        total = _with_gap(formula, p, total, _apart(lows, highs, low[feature], high[feature]))
    return total


@step
def to_box(formula: int, p: float, box: np.ndarray, queries: np.ndarray) -> Lanes:
    """The least reduced distances from queries, (features, WIDTH), to one lane of a node's boxes."""
    total = spread(0.0)
    for feature in range(len(queries)):
        values = load(queries, feature)
        total = _with_gap(
            formula, p, total, _apart(values, values, box[1 + 2 * feature], box[2 + 2 * feature])
        )
    return total


@step
def across_boxes(formula: int, p: float, boxes: np.ndarray, node: int, query: np.ndarray) -> Lanes:
    """The greatest reduced distances from a query to the children of a node: those of the far corners."""
    row, total = node * (1 + 2 * len(query)), spread(0.0)
    for feature in range(len(query)):
        lows, highs = load(boxes, row + 1 + 2 * feature), load(boxes, row + 2 + 2 * feature)
        total = _with_gap(formula, p, total, larger(highs - query[feature], query[feature] - lows))
    return total


@step
def _apart(lows: Lanes, highs: Lanes, low: float, high: float) -> Lanes:
    """The gaps between intervals, or 0 where they overlap."""
    return larger(larger(lows - high, low - highs), 0.0)


@step
def widened(p: float, tolerance: float, reduced: Lanes) -> Lanes:
    """Reduced distances that lie beyond all ties of these. The vote draws the exact line."""
    return reduced + abs(reduced) * (1.01 * tolerance * p) + 1e-300


@step
def finish(formula: int, p: float, features: int, distances: np.ndarray) -> None:
    """Turn reduced distances into distances, in place."""
    for at in range(len(distances)):
        distances[at] = finished(formula, p, features, distances[at])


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

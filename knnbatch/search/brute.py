"""Blocked brute force, for wide data and for metrics that boxes cannot bound.

Every query meets every point, but only the least distance of each leaf is kept. Those bounds take the place
of the tree's boxes in the same walk, which then computes exact distances in the few leaves that matter.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from knnbatch.search.compiled import kernel
from knnbatch.search.distances import DOT, to_leaf
from knnbatch.search.lanes import WIDTH, least, load, store
from knnbatch.search.metrics import Metric
from knnbatch.search.tree import Tree
from knnbatch.search.walk import NO_BOUNDS, Bounds

_TILE_POINTS = 32 * WIDTH
_TABLE_BYTES = 32 << 20
_MEASURED_KS = range(4, 1025)


class Brute:
    """Lower bounds on the reduced distances from queries to every node and leaf of one tree."""

    def __init__(self, tree: Tree, metric: Metric) -> None:
        self._tree, self._metric = tree, metric
        #: The number of queries to take at a time.
        self.block = int(np.clip(_TABLE_BYTES // (len(tree.boxes) * WIDTH * 8), 64, 256))
        if metric.is_product:
            # Centred and scaled to at most 1, the points lose least in float32.
            root = tree.boxes[-1]
            self._centre = tree.leaves.mean(axis=(0, 2)) * (metric.formula != DOT)
            self._unit = max(float(abs(root[1:] - np.repeat(self._centre, 2)[:, None]).max()), 1e-100)
            self._points = np.empty((len(tree.leaves) * WIDTH, len(self._centre) + 1), np.float32)
            self._points[:, -1] = self._as_float32(tree.leaves, -2.0, self._points)

    def bounds(self, queries: np.ndarray, k: int) -> Bounds:
        """What the walk reads in place of the boxes."""
        tree, formula, p = self._tree, self._metric.formula, self._metric.p
        table, leaves = np.empty((len(queries), len(tree.boxes) * WIDTH)), len(tree.leaves)
        if self._metric.is_product:
            self._estimate(queries, table)
        else:
            _bounder(formula)(tree, p, queries, table)
        _bound_nodes(tree.levels, leaves, table)
        if k not in _MEASURED_KS or k > tree.point_count:
            return NO_BOUNDS._replace(table=table)
        # Each walk would fetch k leaves or more from memory. Leaf by leaf, the queries share the fetching,
        # and the k-th of the distances found spares the walk nearly all other leaves.
        count = min(k, leaves)
        slots, distances = (
            np.full((len(queries), leaves), -1, np.int16),
            np.empty((len(queries), count, WIDTH)),
        )
        bounds = Bounds(table, slots, distances, _kth_least(table[:, :leaves], count))
        _measurer(formula)(tree, p, queries, bounds, np.zeros(len(queries), np.int16))
        return bounds._replace(limits=_kth_least(distances.reshape(len(queries), -1), k))

    def _as_float32(self, blocks: np.ndarray, factor: float, rows: np.ndarray) -> np.ndarray:
        """Set `rows` to the scaled points of (blocks, features, lanes), times a factor.

        Returns their own terms in |a|^2 + |b|^2 - 2ab, or in -2ab, less the most that float32 can be off by.
        """
        squares = np.empty(len(rows))
        _scale(blocks, self._centre, factor / self._unit, rows, squares)
        error = (len(self._centre) + 8) * 2.0**-22
        return squares / factor**2 * ((self._metric.formula != DOT) - error) - 1e-30

    def _estimate(self, queries: np.ndarray, table: np.ndarray) -> None:
        scaled = np.ones((len(queries), queries.shape[1] + 1), np.float32)
        own = self._as_float32(queries.reshape(len(queries), -1, 1), 1.0, scaled)
        too_far = ~(abs(own) < 1e24)  # These could overflow float32, and get no bound.
        scaled[too_far], own[too_far] = 0, -np.inf
        unit = self._unit**2 / (2 if self._metric.formula == DOT else 1)
        products = np.empty((_TILE_POINTS, len(scaled)), np.float32)
        for start in range(0, len(self._points), _TILE_POINTS):
            tile = self._points[start : start + _TILE_POINTS]
            _bound_leaves(
                np.matmul(tile, scaled.T, out=products[: len(tile)]), own, unit, start // WIDTH, table
            )


def _kth_least(lines: np.ndarray, k: int) -> np.ndarray:
    return np.partition(lines, k - 1)[:, k - 1].copy()


class _SerialBlas:
    """Our threads already fill the cores, so BLAS keeps to one thread while any of them needs it."""

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0
        self._controller: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._controller = self._controller or ThreadpoolController()
            if not self._users:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


serial_blas = _SerialBlas()


@kernel
def _scale(
    blocks: np.ndarray, centre: np.ndarray, factor: float, rows: np.ndarray, squares: np.ndarray
) -> None:
    for row in range(len(rows)):
        point, total = blocks[row // blocks.shape[2], :, row % blocks.shape[2]], 0.0
        for feature in range(len(centre)):
            value = (point[feature] - centre[feature]) * factor
            rows[row, feature], total = value, total + value * value
        squares[row] = total


@kernel
def _bound_leaves(products: np.ndarray, own: np.ndarray, unit: float, first: int, table: np.ndarray) -> None:
    """Reduce (points, queries) to the least of each leaf, and enter it in the table."""
    leaves = len(products) // WIDTH
    for leaf in range(leaves):
        lowest = products[leaf * WIDTH]
        for lane in range(1, WIDTH):
            row = products[leaf * WIDTH + lane]
            for query in range(len(row)):
                lowest[query] = row[query] if row[query] < lowest[query] else lowest[query]
    for query in range(len(own)):
        entries = table[query, first : first + leaves]
        for leaf in range(leaves):
            entries[leaf] = (products[leaf * WIDTH, query] + own[query]) * unit


@cache
def _bounder(formula: int) -> Any:
    def bound(tree: Tree, p: float, queries: np.ndarray, table: np.ndarray) -> None:
        """Enter each leaf's least exact distance. A few leaves at a time stay cached for all queries."""
        for first in range(0, len(tree.leaves), 8):
            for query in range(len(queries)):
                for leaf in range(first, min(first + 8, len(tree.leaves))):
                    table[query, leaf] = least(to_leaf(formula, p, tree, leaf, queries[query]))

    return kernel(bound, variant=str(formula))


@cache
def _measurer(formula: int) -> Any:
    def measure(tree: Tree, p: float, queries: np.ndarray, bounds: Bounds, used: np.ndarray) -> None:
        """Enter the exact distances to the leaves whose bounds lie within each query's limit."""
        for leaf in range(len(tree.leaves)):
            for query in range(len(queries)):
                if (
                    bounds.table[query, leaf] <= bounds.limits[query]
                    and used[query] < bounds.distances.shape[1]
                ):
                    store(
                        bounds.distances[query], used[query], to_leaf(formula, p, tree, leaf, queries[query])
                    )
                    bounds.slots[query, leaf] = used[query]
                    used[query] += 1

    return kernel(measure, variant=str(formula))


@kernel
def _bound_nodes(levels: np.ndarray, leaves: int, table: np.ndarray) -> None:
    """Give each node the least bound of its children, and each vacant lane infinity."""
    for bounds in table:
        children = leaves
        for level in range(len(levels)):
            nodes = -(-children // WIDTH)
            for vacant in range(children, nodes * WIDTH):
                bounds[levels[level] * WIDTH + vacant] = np.inf
            if level + 1 < len(levels):
                for node in range(nodes):
                    bounds[levels[level + 1] * WIDTH + node] = least(load(bounds, levels[level] + node))
            children = nodes

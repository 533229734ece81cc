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
from knnbatch.search.lanes import WIDTH, least, load
from knnbatch.search.metrics import Metric
from knnbatch.search.tree import Tree

_TILE_POINTS = 32 * WIDTH
_TABLE_BYTES = 32 << 20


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
            self._unit = float(abs(root[1:] - np.repeat(self._centre, 2)[:, None]).max()) or 1.0
            self._points = np.empty((len(tree.leaves) * WIDTH, len(self._centre) + 1), np.float32)
            _as_float32(tree.leaves, self._centre, self._unit, self._points)
            self._points[:, -1] = self._own_share(self._points[:, :-1])

    def bounds(self, queries: np.ndarray) -> np.ndarray:
        """The table (queries, nodes * WIDTH) that the walk reads, laid out like the boxes."""
        tree = self._tree
        table = np.empty((len(queries), len(tree.boxes) * WIDTH))
        if self._metric.is_product:
            self._estimate(queries, table)
        else:
            _measurer(self._metric.formula)(tree.leaves, self._metric.p, queries, table)
        _bound_nodes(tree.levels, len(tree.leaves), table)
        return table

    def _own_share(self, rows: np.ndarray) -> np.ndarray:
        """A row's term in |a|^2 + |b|^2 - 2ab, or in -2ab, less the most that float32 can be off by."""
        error = (rows.shape[1] + 8) * 2.0**-22
        squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
        return squares * ((self._metric.formula != DOT) - error) - 1e-30

    def _estimate(self, queries: np.ndarray, table: np.ndarray) -> None:
        scaled = (queries - self._centre) / self._unit
        too_far = abs(scaled).max(axis=1) > 1e15  # These would overflow float32, and get no bound.
        scaled[too_far] = 0
        own = np.where(too_far, -np.inf, self._own_share(scaled))
        factors = np.ones((scaled.shape[1] + 1, len(scaled)), np.float32)
        factors[:-1] = -2 * scaled.T
        unit = self._unit**2 / (2 if self._metric.formula == DOT else 1)
        products = np.empty((_TILE_POINTS, len(scaled)), np.float32)
        for start in range(0, len(self._points), _TILE_POINTS):
            tile = self._points[start : start + _TILE_POINTS]
            _bound_leaves(
                np.matmul(tile, factors, out=products[: len(tile)]), own, unit, start // WIDTH, table
            )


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
def _as_float32(leaves: np.ndarray, centre: np.ndarray, unit: float, points: np.ndarray) -> None:
    for point in range(len(points)):
        for feature in range(len(centre)):
            points[point, feature] = (leaves[point // WIDTH, feature, point % WIDTH] - centre[feature]) / unit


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
def _measurer(formula: int) -> Any:
    def measure(leaves: np.ndarray, p: float, queries: np.ndarray, table: np.ndarray) -> None:
        """Enter each leaf's least exact distance. A few leaves at a time stay cached for all queries."""
        for first in range(0, len(leaves), 8):
            for query in range(len(queries)):
                for leaf in range(first, min(first + 8, len(leaves))):
                    table[query, leaf] = least(to_leaf(formula, p, leaves, leaf, queries[query]))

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

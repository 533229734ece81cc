"""The index: it runs the search over many queries, on threads, by the method that suits them."""

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from copy import copy
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from knnbatch.errors import KnnbatchError
from knnbatch.search.brute import Brute, serial_blas
from knnbatch.search.lanes import WIDTH
from knnbatch.search.listing import list_nearest
from knnbatch.search.metrics import TOLERANCE, Metric
from knnbatch.search.points import distinct
from knnbatch.search.regions import by_region
from knnbatch.search.squads import kit_for, squad_searcher
from knnbatch.search.tree import Tree, build
from knnbatch.search.walk import NO_BOUNDS, Ask, Bounds, Voters, scratch_for, searcher
from knnbatch.threads import shared_out

Result = TypeVar("Result")
Method = Literal["auto", "tree", "squads", "brute"]

#: Voters are handed on in runs of about this many, which stay in the cache.
_RUN_VOTERS = 1 << 15
#: A list needs no ties but the exact ones. This covers reduced distances that have the same root.
_LISTING_TOLERANCE = 1e-14


class Index:
    """Training rows, ready for exact search. Every method gives the same answers."""

    def __init__(self, values: np.ndarray, metric: Metric, method: Method = "auto") -> None:
        if not len(values):
            raise KnnbatchError("There are no samples to search. Give at least one.")
        self.metric, self._method = metric, method
        self.tree: Tree = build(metric.prepare(values))
        self._brute: Brute | None = None

    def __len__(self) -> int:
        return len(self.tree.point_of)

    def of_rows(self, rows: np.ndarray) -> "Index":
        """An index of some of the rows, with the very same distances."""
        leaves, lanes = np.divmod(self.tree.point_of[rows], WIDTH)
        index = copy(self)
        index.tree, index._brute = build(np.ascontiguousarray(self.tree.leaves[leaves, :, lanes])), None
        return index

    def neighbors(self, queries: np.ndarray, k: int, threads: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The k nearest rows of each query, by (distance, row): distances and rows, each (queries, k)."""
        self._check(k)
        queries, asked = self.questions(queries)
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        use = partial(list_nearest, self.tree, distances, rows)
        self.search(queries, k, threads, use, tolerance=_LISTING_TOLERANCE)
        return (distances, rows) if asked is None else (distances.take(asked, 0), rows.take(asked, 0))

    def questions(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Prepared queries. If many repeat: the distinct ones, and which of them each query is."""
        queries = self.metric.prepare(queries)
        # Where queries have two copies each, a sample of 6 sqrt(n) holds about 18 repeats, whatever n is.
        sample = queries[:: max(1, math.isqrt(len(queries)) // 6)].copy()
        if len(sample) - len(distinct(sample)[1]) < 18:
            return queries, None
        asked, first_rows = distinct(queries)
        return queries.take(first_rows, 0), asked

    def search(
        self,
        queries: np.ndarray,
        k: int,
        threads: int,
        use: Callable[[np.ndarray, Voters], Result],
        *,
        tolerance: float = TOLERANCE,
        bundling: bool = True,
    ) -> list[Result]:
        """Find the voters of prepared queries, and call `use(query numbers, their voters)` run by run."""
        self._check(k)
        if queries.shape[1] != (features := self.tree.leaves.shape[1]):
            raise KnnbatchError(f"The queries have {queries.shape[1]} features, but the samples {features}.")
        ask = Ask(int(k), self.metric.p, tolerance, bundling and self.metric.has_boxes)
        brute = None
        if len(queries) and self._prefers_brute(queries, ask):
            brute = self._brute = self._brute or Brute(self.tree, self.metric)
        elif len(queries) * (k + 8) * features**2 * len(self.tree.levels) < 400_000:
            threads = 1  # Less work than starting a thread.
        # A block is sorted by region. That pays more in a larger tree, and the more queries it holds.
        size = 4 * brute.block if brute else max(1 << 15, 4 * self.tree.point_count)
        threads = max(1, min(threads, len(queries) // WIDTH))
        blocks = threads * max(1, -(-len(queries) // (threads * size)))
        edges = [len(queries) * block // blocks for block in range(blocks + 1)]

        def search_block(block: int) -> list[Result]:
            some = queries[edges[block] : edges[block + 1]]
            return [use(which + edges[block], found) for which, found, _ in self._runs(some, ask, brute)]

        with serial_blas() if brute else nullcontext():
            return [result for results in shared_out(search_block, blocks, threads) for result in results]

    def _check(self, k: int) -> None:
        if not 1 <= k <= len(self):
            raise KnnbatchError(f"k is {k}, but must lie from 1 to the number of samples, {len(self)}.")

    def _runs(
        self, queries: np.ndarray, ask: Ask, brute: Brute | None
    ) -> Iterator[tuple[np.ndarray, Voters, int]]:
        """Yield query numbers, their voters, and the leaves visited. The next run overwrites the voters."""
        tree, formula = self.tree, self.metric.formula
        order = by_region(tree, queries)
        size = brute.block if brute else WIDTH * max(1, _RUN_VOTERS // WIDTH // (ask.k + 3))
        room = 8 * _RUN_VOTERS + tree.point_count  # One query may tie with every point.
        found = Voters(np.empty(size + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        kit = kit_for(tree, ask.k) if not brute and self._prefers_squads(len(queries), ask.k) else None
        scratch = scratch_for(tree, ask.k)
        for start in range(0, len(queries), size):
            which = order[start : start + size]
            if kit:
                done, visits = squad_searcher(formula)(tree, ask, queries, which, kit, found)
                yield which[:done], found, visits
                kit = kit if 2 * done > len(which) else None  # With so many ties, squads only lose time.
                which = which[done:]
            some = queries.take(which, 0)
            bounds = brute.bounds(some, ask.k) if brute else NO_BOUNDS
            while len(which):
                done, visits = searcher(formula)(tree, ask, some, bounds, scratch, found)
                yield which[:done], found, visits
                which, some, bounds = which[done:], some[done:], Bounds(*(part[done:] for part in bounds))

    def _prefers_squads(self, queries: int, k: int) -> bool:
        """Squads win where many queries share a leaf. In more dimensions, that brings them less close."""
        leaves, features, _ = self.tree.leaves.shape
        if self._method != "auto":
            return self._method == "squads"
        # A squad ranks k points, where a query alone would stop at the few that hold k samples.
        if k > (16 if len(self) > 2 * self.tree.point_count else 400):
            return False
        return queries >= 256 + 2 * min(features, 8) * leaves and (features <= 6 or leaves <= 128)

    def _prefers_brute(self, queries: np.ndarray, ask: Ask) -> bool:
        """Brute force wins where the boxes rule out too little. A few of the queries show whether they do."""
        if not self.metric.has_boxes or self._method != "auto":
            return not self.metric.has_boxes or self._method == "brute"
        leaves, features, _ = self.tree.leaves.shape
        if features <= 8 or len(queries) < 64:
            return False
        probes = queries[:: len(queries) // 6][:6].copy()
        visits = sum(visits for _, _, visits in self._runs(probes, ask, None)) / len(probes)
        # The costs, in leaves that a query visits alone.
        by_tree = visits / 2 if self._prefers_squads(len(queries), ask.k) else visits
        bounding = leaves * (0.15 if self.metric.is_product else 0.4)
        return by_tree > bounding + min(ask.k, leaves) * (0.5 if features >= 24 else 1) + 1.5 + 128 / features

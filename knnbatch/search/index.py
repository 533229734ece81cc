"""The index: it runs the search over many queries, on threads, by tree or by brute force."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from knnbatch.errors import KnnbatchError
from knnbatch.search.brute import Brute, serial_blas
from knnbatch.search.listing import list_nearest
from knnbatch.search.metrics import Metric
from knnbatch.search.points import distinct
from knnbatch.search.tree import Tree, build, by_region
from knnbatch.search.walk import Voters, scratch_for, searcher
from knnbatch.threads import in_order

Result = TypeVar("Result")
Method = Literal["auto", "tree", "brute"]

#: Voters are handed on in runs of about this many, which stay in the cache.
_RUN_VOTERS = 1 << 15
_NO_BOUNDS = np.empty((0, 0))


class Index:
    """Training rows, ready for exact search. Every method gives the same answers."""

    def __init__(self, values: np.ndarray, metric: Metric, method: Method = "auto") -> None:
        if not len(values):
            raise KnnbatchError("There are no samples to search. Give at least one.")
        self.metric, self._method = metric, method
        self.tree: Tree = build(metric.prepare(values))

    def __len__(self) -> int:
        return len(self.tree.members)

    def neighbors(self, queries: np.ndarray, k: int, threads: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The k nearest rows of each query, by (distance, row): distances and rows, each (queries, k)."""
        self._check(k)
        queries, asked = self.questions(queries)
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        self.search(
            queries, k, threads, lambda which, found: list_nearest(self.tree, which, found, distances, rows)
        )
        return (distances, rows) if asked is None else (distances.take(asked, 0), rows.take(asked, 0))

    def questions(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Prepared queries. If many repeat: the distinct ones, and which of them each query is."""
        queries = self.metric.prepare(queries)
        sample = queries[:: max(1, len(queries) // 2048)].copy()
        repeats = len(sample) - len(distinct(sample)[1])
        # Repeats in a sample grow with the square of its size. This asks for about four copies of each.
        if repeats <= min(2 * len(sample) ** 2 / max(len(queries), 1), len(sample) / 2):
            return queries, None
        asked, first_rows = distinct(queries)
        return queries.take(first_rows, 0), asked

    def search(
        self, queries: np.ndarray, k: int, threads: int, use: Callable[[np.ndarray, Voters], Result]
    ) -> list[Result]:
        """Find the voters of prepared queries, and call `use(query numbers, their voters)` run by run."""
        self._check(k)
        if queries.shape[1] != (features := self.tree.leaves.shape[1]):
            raise KnnbatchError(f"The queries have {queries.shape[1]} features, but the samples {features}.")
        brute = self._brute if len(queries) and self._prefers_brute(queries, k) else None
        if len(queries) * (k + 8) * queries.shape[1] ** 2 < 50_000:  # Less work than starting a thread.
            threads = 1
        # A block is sorted by region. That pays more in a larger tree, and the more queries it holds.
        size = 4 * brute.block if brute else max(1 << 15, len(self.tree.starts))
        blocks = threads * max(1, -(-len(queries) // (threads * size)))
        edges = [len(queries) * block // blocks for block in range(blocks + 1)]

        def search_block(block: int) -> list[Result]:
            some = queries[edges[block] : edges[block + 1]]
            return [use(which + edges[block], found) for which, found, _ in self._runs(some, k, brute)]

        with serial_blas() if brute else nullcontext():
            return [
                result for results in in_order(search_block, range(blocks), threads) for result in results
            ]

    def _check(self, k: int) -> None:
        if not 1 <= k <= len(self):
            raise KnnbatchError(f"k is {k}, but must lie from 1 to the number of samples, {len(self)}.")

    @cached_property
    def _brute(self) -> Brute:
        return Brute(self.tree, self.metric)

    def _runs(
        self, queries: np.ndarray, k: int, brute: Brute | None
    ) -> Iterator[tuple[np.ndarray, Voters, int]]:
        """Yield query numbers, their voters, and the leaves visited. The next run overwrites the voters."""
        tree, search = self.tree, searcher(self.metric.formula)
        order, scratch = by_region(tree, queries), scratch_for(tree, k)
        size = brute.block if brute else max(16, _RUN_VOTERS // (k + 3))
        room = 8 * _RUN_VOTERS + len(tree.starts)  # One query may tie with every point.
        found = Voters(np.empty(size + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        for start in range(0, len(queries), size):
            which = order[start : start + size]
            some = queries.take(which, 0)
            bounds = brute.bounds(some) if brute else _NO_BOUNDS
            while len(which):
                done, visits = search(tree, self.metric.p, k, some, bounds, scratch, found)
                yield which[:done], found, visits
                which, some, bounds = which[done:], some[done:], bounds[done:]

    def _prefers_brute(self, queries: np.ndarray, k: int) -> bool:
        """Brute force wins where the boxes rule out too little. A few of the queries show whether they do."""
        if not self.metric.has_boxes or self._method != "auto":
            return not self.metric.has_boxes or self._method == "brute"
        if queries.shape[1] <= 8 or len(queries) < 64 or len(self.tree.leaves) < 2 * k + 16:
            return False
        probes = queries[:: len(queries) // 8][:8].copy()
        visits = sum(visits for _, _, visits in self._runs(probes, k, None)) / len(probes)
        return visits - k > len(self.tree.leaves) * (0.15 if self.metric.is_product else 0.4)

"""The search itself: a nearest-first walk of the tree that finds every voter of each query."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from knnbatch.search.compiled import kernel, step
from knnbatch.search.distances import across_boxes, finish, finished, from_box, to_leaf, widened
from knnbatch.search.lanes import (
    WIDTH,
    aligned_rows,
    below,
    first_lane,
    greatest,
    least,
    load,
    spread,
    store,
    take_nearest,
)
from knnbatch.search.ranking import Ranking, clear, rank, ranking_for
from knnbatch.search.tree import Tree


class Ask(NamedTuple):
    """What a search is to find."""

    k: int
    p: float  #: The metric's.
    tolerance: float  #: Points within this share of the k-th distance are voters too.
    bundling: bool  #: Whether a node whose points all tie may come as one voter.


class Voters(NamedTuple):
    """The points within reach of each of a run of queries; query j has those in starts[j]:starts[j + 1].

    They ascend by distance up to that of the k-th sample. Those that tie with it from beyond follow in any
    order.
    """

    starts: np.ndarray
    points: np.ndarray
    distances: np.ndarray


class Bounds(NamedTuple):
    """What `brute` has found out beforehand about a run of queries. Any part may be empty."""

    table: np.ndarray  #: (queries, nodes * WIDTH): lower bounds, laid out like the boxes, in their place.
    slots: np.ndarray  #: (queries, leaves): where `distances` holds a leaf, or -1.
    distances: np.ndarray  #: (queries, slots, WIDTH): exact and reduced.
    limits: np.ndarray  #: (queries,): reduced distances that the k-th sample does not exceed.


NO_BOUNDS = Bounds(np.empty((0, 0)), np.empty((0, 0), np.int16), np.empty((0, 0, WIDTH)), np.empty(0))


class Scratch(NamedTuple):
    ranking: Ranking
    waiting: np.ndarray  #: For each level of the walk, the distances of the children not yet visited.


def scratch_for(tree: Tree, k: int) -> Scratch:
    """Working memory for one thread, with spare places for ties."""
    return Scratch(ranking_for(min(k, tree.point_count) + 3), aligned_rows(len(tree.levels)))


@cache
def searcher(formula: int) -> Any:
    """The search kernel, compiled for one distance formula."""

    def search(
        tree: Tree, ask: Ask, queries: np.ndarray, bounds: Bounds, scratch: Scratch, found: Voters
    ) -> tuple[int, int]:
        """Fill `found` while it has room. Returns the number of queries done, and of leaves visited."""
        ranking = scratch.ranking
        done = end = visits = found.starts[0] = 0
        for at in range(len(queries)):
            if end + tree.point_count > len(found.points):
                break
            query = queries[at]
            clear(ranking)
            reach, gathering = np.inf, False
            while True:
                end, seen = _walk(formula, ask, tree, query, bounds, at, scratch, found, end, reach)
                visits += seen
                if gathering:
                    break
                kth = _kth(tree, ask.k, ranking)
                reach = widened(ask.p, ask.tolerance, ranking.nearest[kth])
                # If even the last place is within reach, some ties found no place: walk again for them.
                gathering = ranking.nearest[-1] < reach
                kept = ranking.nearest[kth] if gathering else reach
                place = WIDTH
                while ranking.nearest[np.uint64(place)] < kept:
                    found.points[np.uint64(end)] = ranking.points[np.uint64(place)]
                    found.distances[np.uint64(end)] = ranking.nearest[np.uint64(place)]
                    end, place = end + 1, place + 1
                if not gathering:
                    break
            done += 1
            found.starts[np.uint64(done)] = end
        finish(formula, ask.p, queries.shape[1], found.distances[:end])
        return done, visits

    return kernel(search, variant=str(formula))


@step
def _walk(
    formula: int,
    ask: Ask,
    tree: Tree,
    query: np.ndarray,
    bounds: Bounds,
    at: int,
    scratch: Scratch,
    found: Voters,
    end: int,
    reach: float,
) -> tuple[int, int]:
    """Visit every leaf that may hold a point within reach. Returns the new end of `found`, and the visits.

    With no reach yet, it ranks the nearest points in `scratch`, and draws the reach in as it goes. With the
    reach known, it appends to `found` all points from the k-th distance on.
    """
    k, p, count, top = ask.k, ask.p, tree.point_count, len(tree.levels) - 1
    ranking, gathering = scratch.ranking, reach < np.inf
    edge = ranking.nearest[_kth(tree, k, ranking)] if gathering else np.inf
    radius = finished(formula, p, len(query), edge) if gathering else np.inf
    # The k-th distinct point bounds the k-th sample. Where many repeat, it pays to count now and then.
    recount_at = 0 if k > 1 and len(tree.point_of) > 1.5 * count else count + 1
    kth = WIDTH + min(k, count) - 1
    level, node, ranked, visits, exact_end = top + 1, 0, 0, 0, end
    waiting = spread(np.inf)
    if len(bounds.limits) and not gathering:
        reach = widened(p, ask.tolerance, bounds.limits[at])
    while True:
        if level > 0:
            level -= 1
            if len(bounds.table):
                waiting = load(bounds.table[at], tree.levels[level] + node)
            else:
                waiting = from_box(formula, p, tree.boxes, tree.levels[level] + node, query, query)
            if gathering and ask.bundling:
                distance = _as_bundle(formula, ask, tree.boxes, tree.levels[level] + node, query, edge)
                if distance < reach:
                    bundle, waiting = count + tree.levels[level] + node, spread(np.inf)
                    exact = finished(formula, p, len(query), distance) == radius
                    end, exact_end = _gather(bundle, distance, exact, found, end, exact_end)
        else:
            visits += 1
            if len(bounds.slots) and bounds.slots[at, node] >= 0:
                distances = load(bounds.distances[at], bounds.slots[at, node])
            else:
                distances = to_leaf(formula, p, tree, node, query)
            near = below(distances, reach)
            if near and gathering:
                store(ranking.leaf, 0, distances)
                near &= ~below(distances, edge)
                while near:
                    lane, near = first_lane(near), near & (near - 1)
                    point, distance = node * WIDTH + lane, ranking.leaf[np.uint64(lane)]
                    exact = distance == edge or finished(formula, p, len(query), distance) == radius
                    end, exact_end = _gather(point, distance, exact, found, end, exact_end)
            elif near:
                if k == 1:  # The leaf's nearest point rules out the others before they are ranked.
                    reach = min(reach, widened(p, ask.tolerance, least(distances)))
                ranked = rank(ranking, distances, reach, node * WIDTH, ranked)
                distance = ranking.nearest[np.uint64(kth)]
                if ranked >= recount_at:
                    distance = ranking.nearest[np.uint64(_kth(tree, k, ranking))]
                    recount_at = ranked + ranked // 3
                reach = min(reach, widened(p, ask.tolerance, distance), ranking.nearest[-1])
            node //= WIDTH
        while not below(waiting, reach):
            if level == top:
                return end, visits
            level, node = level + 1, node // WIDTH
            waiting = load(scratch.waiting, level)
        lane, waiting = take_nearest(waiting)
        store(scratch.waiting, level, waiting)
        node = node * WIDTH + lane


@step
def _gather(
    point: int, distance: float, exact: bool, found: Voters, end: int, exact_end: int
) -> tuple[int, int]:
    """Append a point that lies at exactly the k-th distance, or ties with it from beyond."""
    place = end
    if exact:  # These complete the k nearest, so they go before the other ties.
        found.points[end], found.distances[end] = found.points[exact_end], found.distances[exact_end]
        place, exact_end = exact_end, exact_end + 1
    found.points[place], found.distances[place] = point, distance
    return end + 1, exact_end


@step
def _as_bundle(formula: int, ask: Ask, boxes: np.ndarray, node: int, query: np.ndarray, edge: float) -> float:
    """A reduced distance that can stand for all points of a node, or infinity.

    There is one if they lie equally far, or if all tie with the k-th from beyond, where none is listed.
    """
    nearest = least(from_box(formula, ask.p, boxes, node, query, query))
    farthest = greatest(across_boxes(formula, ask.p, boxes, node, query))
    low, high = finished(formula, ask.p, len(query), nearest), finished(formula, ask.p, len(query), farthest)
    radius = finished(formula, ask.p, len(query), edge)
    all_tie = radius < low and high - radius <= ask.tolerance * radius
    return nearest if edge <= nearest and (low == high or all_tie) else np.inf


@step
def _kth(tree: Tree, k: int, ranking: Ranking) -> int:
    """The place of the point that holds the k-th sample, or the first vacant place."""
    if len(tree.point_of) == tree.point_count:
        return WIDTH + k - 1
    place = WIDTH
    while ranking.nearest[np.uint64(place)] < np.inf:
        point = np.uint32(ranking.points[np.uint64(place)])
        k -= np.int64(tree.starts[point + np.uint32(1)]) - tree.starts[point]
        if k <= 0:
            break
        place += 1
    return place

"""The search itself: a nearest-first walk of the tree that finds every voter of each query."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from knnbatch.search.compiled import kernel, step
from knnbatch.search.distances import finished, to_boxes, to_leaf
from knnbatch.search.lanes import (
    WIDTH,
    Lanes,
    below,
    equal,
    first_lane,
    if_below,
    larger,
    least,
    load,
    numbered,
    shifted,
    smaller,
    spread,
    store,
)
from knnbatch.search.metrics import TOLERANCE
from knnbatch.search.tree import Tree, aligned

Row = tuple[Lanes, Lanes]  # WIDTH places of the ranking: their distances and their points.


class Voters(NamedTuple):
    """The points within reach of each of a run of queries; query j has those in starts[j]:starts[j + 1].

    They ascend by distance up to the point that holds the k-th sample. Those that tie with it follow in
    any order.
    """

    starts: np.ndarray
    points: np.ndarray
    distances: np.ndarray


class Scratch(NamedTuple):
    nearest: np.ndarray  #: The least reduced distances so far, ascending, behind a row of -infinity.
    points: np.ndarray  #: Their points, as floats, so that they move through the same lanes.
    waiting: np.ndarray  #: For each level of the walk, the distances of the children not yet visited.
    leaf: np.ndarray  #: The distances of the leaf in hand.


def scratch_for(tree: Tree, k: int) -> Scratch:
    """Working memory for one thread, with spare places for ties."""
    rows = 2 + (min(k, len(tree.starts) - 1) + 2) // WIDTH
    nearest, points, waiting, leaf = (aligned(1, n).reshape(-1) for n in (rows, rows, len(tree.levels), 2))
    nearest[:WIDTH], points[:] = -np.inf, 0
    return Scratch(nearest, points, waiting, leaf)


@cache
def searcher(formula: int) -> Any:
    """The search kernel, compiled for one distance formula."""

    def search(
        tree: Tree, p: float, k: int, queries: np.ndarray, bounds: np.ndarray, scratch: Scratch, found: Voters
    ) -> tuple[int, int]:
        """Fill `found` while it has room. Returns the number of queries done, and of leaves visited.

        `bounds` is (queries, nodes * WIDTH) from `brute`, to be used in place of the boxes, or empty.
        """
        count = len(tree.starts) - 1
        end = visits = found.starts[0] = 0
        for at in range(len(queries)):
            if end + count > len(found.points):
                return at, visits
            query, start = queries[at], end
            for row in range(1, len(scratch.nearest) // WIDTH):
                store(scratch.nearest, row, spread(np.inf))
            table = at * (bounds.shape[1] // WIDTH) if len(bounds) else -1
            reach, gathering = np.inf, False
            while True:
                end, seen = _walk(formula, p, tree, k, query, bounds, table, scratch, found, end, reach)
                visits += seen
                if gathering:
                    break
                kth = _kth(tree, k, scratch)
                reach = _widened(p, scratch.nearest[kth])
                # If even the last place is within reach, some ties found no place: walk again for them.
                gathering = scratch.nearest[-1] < reach
                kept = scratch.nearest[kth] if gathering else reach
                place = WIDTH
                while scratch.nearest[np.uint64(place)] < kept:
                    found.points[np.uint64(end)] = scratch.points[np.uint64(place)]
                    found.distances[np.uint64(end)] = scratch.nearest[np.uint64(place)]
                    end, place = end + 1, place + 1
                if not gathering:
                    break
            reduced = found.distances[start:end]
            for voter in range(len(reduced)):
                reduced[voter] = finished(formula, p, len(query), reduced[voter])
            found.starts[at + 1] = end
        return len(queries), visits

    return kernel(search, variant=str(formula))


@step
def _walk(
    formula: int,
    p: float,
    tree: Tree,
    k: int,
    query: np.ndarray,
    bounds: np.ndarray,
    table: int,
    scratch: Scratch,
    found: Voters,
    end: int,
    reach: float,
) -> tuple[int, int]:
    """Visit every leaf that may hold a point within reach. Returns the new end of `found`, and the visits.

    With no reach yet, it ranks the nearest points in `scratch`, and draws the reach in as it goes. With the
    reach known, it appends to `found` all points from the k-th distance on.
    """
    count, top = len(tree.starts) - 1, len(tree.levels) - 1
    gathering = reach < np.inf
    edge = scratch.nearest[_kth(tree, k, scratch)] if gathering else np.inf
    # The k-th distinct point bounds the k-th sample. Counting samples pays only where many repeat.
    counting = len(tree.members) > 1.5 * count
    kth = WIDTH + min(k, count) - 1
    level, node, ranked, visits, exact_end = top + 1, 0, 0, 0, end
    waiting = spread(np.inf)
    while True:
        if level > 0:
            level -= 1
            if table >= 0:
                waiting = load(bounds, table + tree.levels[level] + node)
            else:
                waiting = to_boxes(formula, p, tree.boxes, tree.levels[level] + node, query)
        else:
            visits += 1
            distances = to_leaf(formula, p, tree.leaves, node, query)
            distances = if_below(numbered(), count - node * WIDTH, distances, np.inf)
            near = below(distances, reach)
            if near:
                store(scratch.leaf, 0, distances)
                if gathering:
                    end, exact_end = _gather(scratch, near, node * WIDTH, edge, found, end, exact_end)
                else:
                    if ranked:
                        ranked = _insert(scratch, near, node * WIDTH, ranked)
                    else:
                        ranked = _sort_in(scratch, distances, node * WIDTH)
                    distance = scratch.nearest[_kth(tree, k, scratch) if counting else kth]
                    reach = min(_widened(p, distance), scratch.nearest[-1])
            node //= WIDTH
        while not below(waiting, reach):
            if level == top:
                return end, visits
            level, node = level + 1, node // WIDTH
            waiting = load(scratch.waiting, level)
        lane = first_lane(equal(waiting, least(waiting)))
        waiting = if_below(numbered(), lane, waiting, if_below(lane, numbered(), waiting, np.inf))
        store(scratch.waiting, level, waiting)
        node = node * WIDTH + lane


@step
def _sort_in(scratch: Scratch, distances: Lanes, first_point: int) -> int:
    """Rank the first leaf all at once: a point's place is the number of points that go before it."""
    places = spread(WIDTH)
    for lane in range(WIDTH):
        nearer = if_below(scratch.leaf[lane], distances, 1.0, 0.0)
        no_farther = if_below(distances, scratch.leaf[lane], 0.0, 1.0)
        places = places + if_below(lane, numbered(), no_farther, nearer)
    store(scratch.leaf, 1, places)
    for lane in range(WIDTH):
        place = np.uint32(scratch.leaf[WIDTH + lane])
        scratch.nearest[place], scratch.points[place] = scratch.leaf[lane], first_point + lane
    return WIDTH


@step
def _insert(scratch: Scratch, near: int, first_point: int, ranked: int) -> int:
    """Rank the lanes that `near` marks. The first row stays in registers, and often is the only one."""
    rows = len(scratch.nearest) // WIDTH - 1
    front, front_points = load(scratch.nearest, 1), load(scratch.points, 1)
    while near:
        lane = np.uint64(first_lane(near))
        near &= near - 1
        distance, point = scratch.leaf[lane], first_point + np.int64(lane)
        if rows > 1:
            row = min(ranked // WIDTH + 1, rows)
            while (row > 2 and distance < scratch.nearest[np.uint64(row * WIDTH + WIDTH - 1)]) or row == 2:
                before = (load(scratch.nearest, row - 1), load(scratch.points, row - 1))
                if row == 2:
                    before = (front, front_points)
                here = (load(scratch.nearest, row), load(scratch.points, row))
                here = _with_point(before, here, distance, point)
                store(scratch.nearest, row, here[0])
                store(scratch.points, row, here[1])
                row -= 1
        front, front_points = _with_point((spread(-np.inf), front), (front, front_points), distance, point)
        ranked += 1
    store(scratch.nearest, 1, front)
    store(scratch.points, 1, front_points)
    return ranked


@step
def _with_point(before: Row, row: Row, distance: float, point: int) -> Row:
    """A row of the ranking after a point comes in: all that lie farther move up one place."""
    moved = shifted(before[0], row[0])
    moved_points = if_below(distance, moved, shifted(before[1], row[1]), point)
    return smaller(larger(moved, distance), row[0]), if_below(distance, row[0], moved_points, row[1])


@step
def _gather(
    scratch: Scratch, near: int, first_point: int, edge: float, found: Voters, end: int, exact_end: int
) -> tuple[int, int]:
    """Append the marked lanes that lie at the k-th distance, `edge`, or tie with it from beyond."""
    for lane in range(WIDTH):
        distance = scratch.leaf[lane]
        if near >> lane & 1 and distance >= edge:
            place = end
            if distance == edge:  # These complete the k nearest, so they go before the other ties.
                found.points[end], found.distances[end] = found.points[exact_end], found.distances[exact_end]
                place, exact_end = exact_end, exact_end + 1
            found.points[place], found.distances[place] = first_point + lane, distance
            end += 1
    return end, exact_end


@step
def _kth(tree: Tree, k: int, scratch: Scratch) -> int:
    """The place in `scratch` of the point that holds the k-th sample, or the first vacant place."""
    if len(tree.members) == len(tree.starts) - 1:
        return WIDTH + k - 1
    place = WIDTH
    while scratch.nearest[place] < np.inf:
        point = np.uint32(scratch.points[place])
        k -= tree.starts[point + 1] - tree.starts[point]
        if k <= 0:
            break
        place += 1
    return place


@step
def _widened(p: float, reduced: float) -> float:
    """A reduced distance that lies beyond all ties of this one. The vote draws the exact line."""
    return reduced + abs(reduced) * (1.01 * TOLERANCE * p) + 1e-300

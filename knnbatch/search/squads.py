"""The search for many queries that lie close together: WIDTH of them walk the tree as one, a lane each.

A squad meets more leaves than any of its queries would alone, but shares each turn of the walk, and ranks
points without a branch on their distances. It finds the same voters as `walk`, which takes over the queries
that a squad has no room for.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from knnbatch.search.compiled import kernel, step
from knnbatch.search.distances import finish, from_box, to_box, to_four, widened
from knnbatch.search.lanes import (
    TAGS,
    WIDTH,
    Lanes,
    aligned_rows,
    below,
    first_lane,
    greatest,
    larger,
    least,
    load,
    smaller,
    spread,
    store,
    tag_of,
    tagged,
    take_nearest,
)
from knnbatch.search.tree import Tree
from knnbatch.search.walk import Ask, Voters

#: A query with more ties than this is left to `walk`.
_MOST_TIES = 96
#: Beyond every reduced distance, yet finite, so that it can carry a tag.
_FAR = 1e308


class Kit(NamedTuple):
    """Working memory for one thread. A candidate is a point that was within some query's reach."""

    queries: np.ndarray  #: (features, WIDTH)
    corners: np.ndarray  #: (2, features): the low and the high corner of the queries' box.
    ranking: np.ndarray  #: (places, WIDTH): the least distances so far, tagged with their candidates.
    distances: np.ndarray  #: (candidates, WIDTH): exact and reduced.
    points: np.ndarray  #: (candidates,)
    waiting: np.ndarray  #: (levels, WIDTH), as in `walk`.
    ties: np.ndarray  #: (WIDTH, _MOST_TIES): the candidates that tie with each query's k-th.
    tie_counts: np.ndarray


def kit_for(tree: Tree, k: int) -> Kit:
    """The ranking has one place more than k, which shows whether there are ties."""
    features = tree.leaves.shape[1]
    rows = features, min(k, tree.point_count) + 1, min(TAGS, tree.point_count + 3 * WIDTH), len(tree.levels)
    queries, ranking, distances, waiting = map(aligned_rows, rows)
    points, ties = np.empty(TAGS, np.uint32), np.empty((WIDTH, _MOST_TIES), np.uint32)
    return Kit(
        queries, np.empty((2, features)), ranking, distances, points, waiting, ties, np.empty(WIDTH, np.int32)
    )


@cache
def squad_searcher(formula: int) -> Any:
    """The kernel, compiled for one distance formula that has boxes."""

    def search_in_squads(
        tree: Tree, ask: Ask, queries: np.ndarray, which: np.ndarray, kit: Kit, found: Voters
    ) -> tuple[int, int]:
        """Search for `queries[which]`, and move those that are done to the front of `which`.

        Returns their number, and that of the leaves visited.
        """
        done = end = visits = found.starts[0] = 0
        for first in range(0, len(which), WIDTH):
            size = min(WIDTH, len(which) - first)
            if end + WIDTH * (len(kit.ranking) + _MOST_TIES) > len(found.points):
                break
            _muster(queries, which[first : first + size], kit)
            candidates, seen = _walk(formula, ask, tree, kit)
            visits += seen
            if not candidates:
                continue
            _find_ties(ask, kit, candidates)
            for lane in range(size):
                if kit.tie_counts[lane] <= _MOST_TIES:
                    end = _hand_in(kit, lane, found, end)
                    which[done], which[first + lane] = which[first + lane], which[done]
                    done += 1
                    found.starts[np.uint64(done)] = end
        finish(formula, ask.p, queries.shape[1], found.distances[:end])
        return done, visits

    return kernel(search_in_squads, variant=str(formula))


@step
def _muster(queries: np.ndarray, which: np.ndarray, kit: Kit) -> None:
    """Put the queries in the lanes. The last one fills any that are left."""
    for feature in range(queries.shape[1]):
        for lane in range(WIDTH):
            kit.queries[feature, lane] = queries[
                np.uint32(which[np.uint64(min(lane, len(which) - 1))]), feature
            ]
    for place in range(len(kit.ranking)):
        store(kit.ranking, place, spread(_FAR))
    for feature in range(queries.shape[1]):
        values = load(kit.queries, feature)
        kit.corners[0, feature], kit.corners[1, feature] = least(values), greatest(values)


@step
def _walk(formula: int, ask: Ask, tree: Tree, kit: Kit) -> tuple[int, int]:
    """Visit each leaf within any query's reach. Returns the candidates, 0 if too many, and the visits."""
    top = len(tree.levels) - 1
    level, node, candidates, visits = top + 1, 0, 0, 0
    reach = waiting = spread(np.inf)
    longest = np.inf
    while True:
        if level > 0:
            level -= 1
            waiting = from_box(
                formula, ask.p, tree.boxes, tree.levels[level] + node, kit.corners[0], kit.corners[1]
            )
        else:
            if candidates + WIDTH + 4 > len(kit.distances):
                return 0, visits
            known, visits = candidates, visits + 1
            for lane in range(0, WIDTH, 4):
                point = node * WIDTH + lane
                for distances in to_four(formula, ask.p, tree.leaves, node, lane, kit.queries):
                    store(kit.distances, candidates, distances)
                    kit.points[np.uint64(candidates)] = point
                    candidates += (below(distances, reach) != 0) & (point < tree.point_count)
                    point += 1
            if candidates > known:
                _rank(kit, known, candidates)
                reach = _reach(ask, kit)
                longest = greatest(reach)
            node //= WIDTH
        while True:
            while not below(waiting, longest):
                if level == top:
                    return candidates, visits
                level, node = level + 1, node // WIDTH
                waiting = load(kit.waiting, level)
            lane, waiting = take_nearest(waiting)
            box = tree.boxes[np.uint64(tree.levels[np.uint64(level)] + node), :, np.uint64(lane)]
            if below(to_box(formula, ask.p, box, kit.queries), reach):
                break
        store(kit.waiting, level, waiting)
        node = node * WIDTH + lane


@step
def _rank(kit: Kit, start: int, stop: int) -> None:
    """Let the new candidates sink through the ranking, four at a time. Each place keeps the lesser."""
    for vacant in range(3):
        store(kit.distances, stop + vacant, spread(_FAR))
    for first in range(start, stop, 4):
        a, b, c, d = _key(kit, first), _key(kit, first + 1), _key(kit, first + 2), _key(kit, first + 3)
        lowest, settled = smaller(smaller(a, b), smaller(c, d)), 0
        places = min(len(kit.ranking), first + 4)
        while settled + 8 < places and not below(lowest, load(kit.ranking, settled + 7)):
            settled += 8
        for place in range(settled, places):
            kept = load(kit.ranking, place)
            kept, a = smaller(kept, a), larger(kept, a)
            kept, b = smaller(kept, b), larger(kept, b)
            kept, c = smaller(kept, c), larger(kept, c)
            kept, d = smaller(kept, d), larger(kept, d)
            store(kit.ranking, place, kept)


@step
def _key(kit: Kit, candidate: int) -> Lanes:
    """A candidate's distances, carrying its number. The floor keeps them clear of subnormal numbers."""
    return tagged(larger(load(kit.distances, candidate), 1e-300), candidate)


@step
def _reach(ask: Ask, kit: Kit) -> Lanes:
    """What lies beyond all ties of the k-th key, allowing for the last bits that the tags have taken."""
    return widened(ask.p, ask.tolerance + TAGS * 2.0**-50, load(kit.ranking, len(kit.ranking) - 2))


@step
def _find_ties(ask: Ask, kit: Kit, candidates: int) -> None:
    """Note, for each query, the candidates that rank after the k-th and are still within reach."""
    for lane in range(WIDTH):
        kit.tie_counts[lane] = 0
    kth, reach = load(kit.ranking, len(kit.ranking) - 2), _reach(ask, kit)
    if not below(load(kit.ranking, len(kit.ranking) - 1), reach):
        return
    for candidate in range(candidates):
        key = _key(kit, candidate)
        lanes = below(kth, key) & below(key, reach)
        while lanes:
            tied = np.uint64(first_lane(lanes))
            lanes &= lanes - 1
            kit.ties[tied, np.uint64(min(kit.tie_counts[tied], _MOST_TIES - 1))] = candidate
            kit.tie_counts[tied] += 1


@step
def _hand_in(kit: Kit, lane: int, found: Voters, start: int) -> int:
    """Append one query's voters to `found`. Returns its new end."""
    ranked = len(kit.ranking) - 1
    for place in range(ranked):
        _append(kit, tag_of(kit.ranking[place, lane]), lane, found, start, start + place)
    for tie in range(kit.tie_counts[lane]):
        _append(kit, kit.ties[lane, tie], lane, found, start, start + ranked + tie)
    return start + ranked + kit.tie_counts[lane]


@step
def _append(kit: Kit, candidate: int, lane: int, found: Voters, start: int, end: int) -> None:
    """Tags can swap keys that are nearly equal, so the exact distance decides the place."""
    distance, place, one = kit.distances[candidate, lane], np.uint64(end), np.uint64(1)
    while place > np.uint64(start) and found.distances[place - one] > distance:
        found.distances[place], found.points[place] = found.distances[place - one], found.points[place - one]
        place -= one
    found.distances[place], found.points[place] = distance, kit.points[candidate]

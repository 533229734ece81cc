"""The list of a query's nearest samples, made from its voters."""

import numpy as np

from knnbatch.search.compiled import kernel, prefetch, step
from knnbatch.search.lanes import WIDTH, if_below, load, numbered
from knnbatch.search.ranking import Ranking, clear, rank, ranking_for
from knnbatch.search.tree import Tree
from knnbatch.search.walk import Voters

Place = np.uint64  # Unsigned, which spares numba's check for a negative index.
_ONE = np.uint64(1)


def list_nearest(
    tree: Tree, distances: np.ndarray, rows: np.ndarray, which: np.ndarray, found: Voters
) -> None:
    """Fill the queries' lines of `distances` and `rows` with their nearest rows, by (distance, row)."""
    if distances.size:
        _list_all(tree, distances, rows, which, found, ranking_for(distances.shape[1]))


@kernel
def _list_all(
    tree: Tree, distances: np.ndarray, rows: np.ndarray, which: np.ndarray, found: Voters, ranking: Ranking
) -> None:
    for at in range(len(which)):
        soon = np.uint32(which[np.uint64(min(at + 4, len(which) - 1))])
        for place in range(0, min(distances.shape[1] + 7, 64), 8):  # The lines are scattered over memory.
            prefetch(distances[soon], place)
            prefetch(rows[soon], place)
        query = np.uint32(which[at])
        start, stop = np.uint64(found.starts[at]), np.uint64(found.starts[at + 1])
        if not _list_plainly(tree, found, start, stop, distances[query], rows[query]):
            _list(tree, found, start, stop, distances[query], rows[query], ranking)


@step
def _list_plainly(
    tree: Tree, found: Voters, start: Place, stop: Place, distances: np.ndarray, rows: np.ndarray
) -> bool:
    """Without ties or repeats, the voters are the list. Returns whether that was so."""
    if len(tree.point_of) > tree.point_count or stop - start != len(rows):
        return False
    plain, last = True, -np.inf
    for place in range(len(rows)):
        distance, point = found.distances[start + np.uint64(place)], found.points[start + np.uint64(place)]
        plain &= (distance > last) & (point < tree.point_count)
        last, distances[place], rows[place] = distance, distance, tree.members[point]
    return plain


@step
def _list(
    tree: Tree,
    found: Voters,
    voter: Place,
    stop: Place,
    distances: np.ndarray,
    rows: np.ndarray,
    ranking: Ranking,
) -> None:
    places, listed = np.uint64(len(rows)), np.uint64(0)
    while listed < places:
        distance, point, after, room = (
            found.distances[voter],
            found.points[voter],
            voter + _ONE,
            places - listed,
        )
        while after < stop and found.distances[after] == distance:
            after += _ONE
        if after == voter + _ONE:
            first = np.uint64(tree.starts[point])
            count = min(np.uint64(tree.starts[point + _ONE] - first), room)
            # Copying in fours, even past the point's own rows, is quicker than stopping at each count.
            for member in range(0, np.int64(count), 4):
                for ahead in range(4):
                    offset = min(np.uint64(member + ahead), room - _ONE)
                    distances[listed + offset], rows[listed + offset] = distance, tree.members[first + offset]
        else:
            count = min(_rank_rows(tree, found.points[voter:after], room, ranking), room)
            for place in range(listed, listed + count):
                distances[place], rows[place] = distance, ranking.nearest[np.uint64(WIDTH) + place - listed]
        voter, listed = after, listed + count


@step
def _rank_rows(tree: Tree, points: np.ndarray, room: Place, ranking: Ranking) -> Place:
    """Rank the rows of equally far points by their numbers, as far as there is room. Returns how many."""
    front = Ranking(
        ranking.nearest[: WIDTH + (np.int64(room) + WIDTH - 1) // WIDTH * WIDTH], ranking.points, ranking.leaf
    )
    clear(front)
    ranked, held, reach = 0, 0, np.inf
    for point in points:
        for member in range(tree.starts[point], tree.starts[point + np.uint32(1)]):
            if tree.members[member] > reach:
                break
            front.leaf[np.uint64(held)], held = tree.members[member], held + 1
            if held == WIDTH:
                ranked, held = rank(front, load(front.leaf, 0), reach, 0, ranked), 0
                reach = front.nearest[np.uint64(WIDTH - 1) + room]
    return np.uint64(rank(front, if_below(numbered(), held, load(front.leaf, 0), np.inf), reach, 0, ranked))

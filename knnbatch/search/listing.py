"""The list of a query's nearest samples, made from its voters."""

import numpy as np

from knnbatch.search.compiled import kernel, prefetch, step
from knnbatch.search.metrics import TOLERANCE
from knnbatch.search.tree import Tree
from knnbatch.search.walk import Voters

Place = np.uint64  # Unsigned, which spares numba's check for a negative index.
_ONE = np.uint64(1)


@kernel
def list_nearest(
    tree: Tree, distances: np.ndarray, rows: np.ndarray, which: np.ndarray, found: Voters
) -> None:
    """Fill the queries' lines of `distances` and `rows` with their nearest rows, by (distance, row)."""
    places = np.uint64(distances.shape[1])
    for at in range(len(which) if places else 0):
        soon = np.uint32(which[np.uint64(min(at + 4, len(which) - 1))])
        for place in range(0, min(distances.shape[1] + 7, 64), 8):  # The lines are scattered over memory.
            prefetch(distances[soon], place)
            prefetch(rows[soon], place)
        query = np.uint32(which[at])
        start, stop = np.uint64(found.starts[at]), np.uint64(found.starts[at + 1])
        if not _list_plainly(tree, found, start, stop, distances[query], rows[query]):
            _list(tree, found, start, stop, distances[query], rows[query])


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
    tree: Tree, found: Voters, start: Place, stop: Place, distances: np.ndarray, rows: np.ndarray
) -> None:
    places, listed, last = np.uint64(len(rows)), np.uint64(0), -np.inf
    for voter in range(start, stop):
        distance, point = found.distances[voter], found.points[voter]
        if listed == places and distance > last:
            if distance > last + 3 * TOLERANCE * abs(last):  # Beyond even the ties, which come in any order.
                break
            continue
        first = np.uint64(tree.starts[point])
        count = min(np.uint64(tree.starts[point + _ONE] - first), places)
        if distance <= last:
            _weave(tree.members[first:], count, distance, distances, rows, listed)
        else:
            # Copying in fours, even past the point's own rows, is quicker than stopping at each count.
            for member in range(0, np.int64(min(count, places - listed)), 4):
                for ahead in range(4):
                    offset = min(np.uint64(member + ahead), places - _ONE - listed)
                    distances[listed + offset], rows[listed + offset] = distance, tree.members[first + offset]
        listed = min(listed + count, places)
        last = distances[listed - _ONE] if distance <= last else distance


@step
def _weave(
    new: np.ndarray, count: Place, distance: float, distances: np.ndarray, rows: np.ndarray, listed: Place
) -> None:
    """Merge the first `count` of a point's rows into the list, from the back. What has no place drops out."""
    places = np.uint64(len(rows))
    while count:
        row, their_distance, their_row = new[count - _ONE], -np.inf, 0
        if listed:
            their_distance, their_row = distances[listed - _ONE], rows[listed - _ONE]
        moves = (their_distance > distance) | ((their_distance == distance) & (their_row > row))
        place = listed + count - _ONE
        if place < places:
            distances[place], rows[place] = max(their_distance, distance), their_row if moves else row
        listed, count = listed - np.uint64(moves), count - np.uint64(not moves)

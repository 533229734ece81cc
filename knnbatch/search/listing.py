"""The list of a query's nearest samples, made from its voters."""

import numpy as np

from knnbatch.search.compiled import kernel, step
from knnbatch.search.tree import Tree
from knnbatch.search.walk import Voters


@kernel
def list_nearest(
    tree: Tree, which: np.ndarray, found: Voters, distances: np.ndarray, rows: np.ndarray
) -> None:
    """Fill the queries' lines of `distances` and `rows` with their nearest rows, by (distance, row)."""
    places = distances.shape[1]
    for at in range(len(which)):
        listed_distances, listed_rows = distances[which[at]], rows[which[at]]
        if _list_plainly(tree, found, at, listed_distances, listed_rows):
            continue
        listed = 0
        for voter in range(found.starts[at], found.starts[at + 1]):
            distance, point = found.distances[np.uint64(voter)], found.points[np.uint64(voter)]
            for member in range(tree.starts[point], tree.starts[point + 1]):
                row, place = tree.members[np.uint64(member)], listed
                while place and (
                    listed_distances[place - 1] > distance
                    or (listed_distances[place - 1] == distance and listed_rows[place - 1] > row)
                ):
                    if place < places:
                        listed_distances[place] = listed_distances[place - 1]
                        listed_rows[place] = listed_rows[place - 1]
                    place -= 1
                if place == places:
                    break
                listed_distances[place], listed_rows[place] = distance, row
                listed = min(listed + 1, places)


@step
def _list_plainly(tree: Tree, found: Voters, at: int, distances: np.ndarray, rows: np.ndarray) -> bool:
    """Without ties or repeats, the voters are the list. Returns whether that was so."""
    start, stop = found.starts[at], found.starts[at + 1]
    if stop - start != len(rows):
        return False
    their_distances, points = found.distances[start:stop], found.points[start:stop]
    plain, last = True, -np.inf
    for place in range(len(rows)):
        member = np.uint32(tree.starts[points[place]])
        plain &= (their_distances[place] > last) & (tree.starts[points[place] + np.uint32(1)] == member + 1)
        last = distances[place] = their_distances[place]
        rows[place] = tree.members[member]
    return plain

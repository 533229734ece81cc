"""The nearest points that one query has met so far, kept in order, WIDTH places to a row."""

from typing import NamedTuple

import numpy as np

from knnbatch.search.compiled import allocating_kernel, step
from knnbatch.search.lanes import (
    WIDTH,
    Lanes,
    aligned_rows,
    below,
    first_lane,
    if_below,
    lane_count,
    larger,
    load,
    mirrored,
    numbered,
    shifted,
    smaller,
    sort,
    sort_bitonic,
    spread,
    store,
)

Row = tuple[Lanes, Lanes]  # Distances and their points.

#: From this many points of a leaf on, merging them in at once is quicker than inserting each.
_MERGE_FROM = 5


class Ranking(NamedTuple):
    nearest: np.ndarray  #: The least reduced distances, ascending, behind a row of -infinity.
    points: np.ndarray  #: Their points, as floats, so that they move through the same lanes.
    leaf: np.ndarray  #: The distances of the leaf in hand.


@allocating_kernel
def ranking_for(places: int) -> Ranking:
    """A ranking of at least so many places."""
    rows = 1 + -(-places // WIDTH)
    memory, size = aligned_rows(2 * rows + 1).reshape(-1), rows * WIDTH
    for place in range(len(memory)):
        memory[place] = -np.inf if place < WIDTH else 0.0
    return Ranking(memory[:size], memory[size : 2 * size], memory[2 * size :])


@step
def clear(ranking: Ranking) -> None:
    """Vacate every place."""
    for row in range(1, len(ranking.nearest) // WIDTH):
        store(ranking.nearest, row, spread(np.inf))


@step
def rank(ranking: Ranking, distances: Lanes, reach: float, first_point: int, ranked: int) -> int:
    """Take in the points of a leaf that lie within reach. Returns the new number of points ranked."""
    near = below(distances, reach)
    if lane_count(near) >= _MERGE_FROM:
        _merge(ranking, sort(if_below(distances, reach, distances, np.inf), numbered() + first_point), ranked)
    else:
        store(ranking.leaf, 0, distances)
        _insert(ranking, near, first_point, ranked)
    return ranked + lane_count(near)


@step
def _merge(ranking: Ranking, new: Row, ranked: int) -> None:
    """Carry a sorted row from the back to its place. At each row passed, the farther half stays behind."""
    rows = len(ranking.nearest) // WIDTH - 1
    row = min((ranked + WIDTH - 1) // WIDTH, rows)
    while below(new[0], ranking.nearest[np.uint64(row * WIDTH + WIDTH - 1)]):
        (a, a_points), b, b_points = _row(ranking, row), mirrored(new[0]), mirrored(new[1])
        new = sort_bitonic(smaller(b, a), if_below(b, a, b_points, a_points))
        if row < rows:
            _put(ranking, row + 1, sort_bitonic(larger(a, b), if_below(b, a, a_points, b_points)))
        row -= 1
    if row < rows:
        _put(ranking, row + 1, new)


@step
def _insert(ranking: Ranking, near: int, first_point: int, ranked: int) -> None:
    """Rank the lanes that `near` marks. The first row stays in registers, and often is the only one."""
    rows, front = len(ranking.nearest) // WIDTH - 1, _row(ranking, 1)
    while near:
        lane, near = first_lane(near), near & (near - 1)
        distance, point = ranking.leaf[np.uint64(lane)], first_point + lane
        row = min(ranked // WIDTH + 1, rows)
        while row > 2 and distance < ranking.nearest[np.uint64(row * WIDTH + WIDTH - 1)]:
            _put(ranking, row, _with_point(_row(ranking, row - 1), _row(ranking, row), distance, point))
            row -= 1
        if row == 2:
            _put(ranking, 2, _with_point(front, _row(ranking, 2), distance, point))
        front = _with_point((spread(-np.inf), front[1]), front, distance, point)
        ranked += 1
    _put(ranking, 1, front)


@step
def _with_point(before: Row, row: Row, distance: float, point: int) -> Row:
    """A row after a point comes in: all that lie farther move up one place."""
    moved = shifted(before[0], row[0])
    moved_points = if_below(distance, moved, shifted(before[1], row[1]), point)
    return smaller(larger(moved, distance), row[0]), if_below(distance, row[0], moved_points, row[1])


@step
def _row(ranking: Ranking, row: int) -> Row:
    return load(ranking.nearest, row), load(ranking.points, row)


@step
def _put(ranking: Ranking, row: int, content: Row) -> None:
    store(ranking.nearest, row, content[0])
    store(ranking.points, row, content[1])

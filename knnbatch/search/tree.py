"""A KD-tree over distinct points, packed so that a node's children and a leaf's points each fill the lanes.

Binary splits order the points. Every WIDTH points in that order are a leaf, every WIDTH leaves a node of
level 0, every WIDTH of those a node of level 1, and so on up to one root.

Far from the data, whole nodes tie. Each node therefore also counts as one point, a bundle, that holds all
the rows beneath it. Node j is point `count + j`.
"""

from typing import NamedTuple

import numpy as np

from knnbatch.search.compiled import allocating_kernel, step
from knnbatch.search.lanes import WIDTH, aligned_rows, greatest, least, load
from knnbatch.search.points import distinct

#: Queries are sorted by their way through this many of the top splits.
_ROUTING_DEPTH = 16
#: The feature to split on is the one that spreads most over about this many points.
_SPREAD_SAMPLE = 32
_WIDTH_BITS = WIDTH.bit_length() - 1


class Tree(NamedTuple):
    point_count: int  #: Without the bundles.
    leaves: np.ndarray  #: (leaves, features, WIDTH). The last point fills up the last leaf.
    boxes: np.ndarray  #: (nodes, 1 + 2 * features, WIDTH), as `distances.from_box` reads it.
    levels: np.ndarray  #: The first node of each level.
    starts: np.ndarray  #: The rows at point j are members[starts[j]:starts[j + 1]], ascending.
    members: np.ndarray
    point_of: np.ndarray  #: (rows,)
    split_features: np.ndarray  #: The top splits as a binary heap, the root at 1.
    split_values: np.ndarray


@allocating_kernel
def build(values: np.ndarray) -> Tree:
    """Index the rows of (rows, features)."""
    point_of, rows = distinct(values)
    split_features, split_values = _split(values, rows)
    place = np.empty(len(rows), np.int32)
    for point in range(len(rows)):
        place[point_of[rows[point]]] = point
    for row in range(len(values)):
        point_of[row] = place[point_of[row]]

    leaves = _aligned(-(-len(rows) // WIDTH), values.shape[1])
    for point in range(len(leaves) * WIDTH):
        row = rows[min(point, len(rows) - 1)]
        for feature in range(values.shape[1]):
            leaves[point // WIDTH, feature, point % WIDTH] = values[row, feature]
    boxes, levels = _boxes(leaves)
    starts, members = _members(point_of, len(rows), levels, len(boxes))
    return Tree(len(rows), leaves, boxes, levels, starts, members, point_of, split_features, split_values)


@allocating_kernel
def _members(
    point_of: np.ndarray, count: int, levels: np.ndarray, nodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Group the rows by point, and again by the bundle of each level."""
    rows = len(point_of)
    starts, members = np.zeros(count + nodes + 1, np.int64), np.empty((1 + len(levels)) * rows, np.int32)
    for point in point_of:
        starts[point + 1] += 1
    for point in range(count):
        starts[point + 1] += starts[point]
    for level in range(len(levels)):
        span = WIDTH ** (level + 2)
        for node in range(-(-count // span)):
            starts[count + levels[level] + node + 1] = (level + 1) * rows + starts[
                min((node + 1) * span, count)
            ]
    ends = starts.copy()
    for level in range(-1, len(levels)):
        first, shift = (count + levels[level], _WIDTH_BITS * (level + 2)) if level >= 0 else (0, 0)
        for row in range(rows):
            point = np.uint64(first + (point_of[row] >> shift))
            members[np.uint64(ends[point])] = row
            ends[point] += 1
    return starts.astype(np.uint32), members


@allocating_kernel
def _aligned(blocks: int, rows: int) -> np.ndarray:
    """An empty (blocks, rows, WIDTH) array whose rows start on cache lines."""
    return aligned_rows(blocks * rows).reshape((blocks, rows, WIDTH))


@allocating_kernel
def _split(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put `rows` in tree order, level by level. A left half is always full, so no leaf has gaps."""
    span = WIDTH
    while span < len(rows):
        span *= 2
    split_features = np.zeros(min(span // WIDTH, 1 << _ROUTING_DEPTH), np.int32)
    split_values = np.full(len(split_features), np.inf)
    keys = np.empty(len(rows))
    edges = np.empty((2, values.shape[1]))
    node, start = 1, 0
    while node:  # Depth first, so that small nodes are split while their rows are in the cache.
        stop, middle = min(start + span, len(rows)), start + span // 2
        if span > WIDTH and middle < stop:
            low, high = start, stop
            # Rows that tie at the middle are split by another feature, or both halves would span them.
            for attempt in range(values.shape[1]):
                feature = _widest(values, rows[low:high], edges[0], edges[1])
                for at in range(low, high):
                    keys[at] = values[rows[at], feature]
                low, high = _select(keys, rows, low, high, middle)
                if not attempt and node < len(split_features):
                    split_features[node], split_values[node] = feature, keys[middle]
                if low == middle:
                    break
        if span > 2 * WIDTH and start < stop:
            node, span = 2 * node, span // 2
            continue
        while node & 1:
            node, start, span = node // 2, start - span, 2 * span
        if node:
            node, start = node + 1, start + span
    return split_features, split_values


@step
def _widest(values: np.ndarray, rows: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> int:
    origin, count = values[rows[0]], 0
    for feature in range(len(origin)):
        sums[feature] = squares[feature] = 0.0
    for at in range(0, len(rows), max(1, len(rows) // _SPREAD_SAMPLE)):
        row = values[rows[at]]
        count += 1
        for feature in range(len(origin)):
            offset = row[feature] - origin[feature]
            sums[feature] += offset
            squares[feature] += offset * offset
    widest, most = 0, -1.0
    for feature in range(len(origin)):
        variation = squares[feature] - sums[feature] * sums[feature] / count
        if variation > most:
            widest, most = feature, variation
    return widest


@step
def _select(keys: np.ndarray, rows: np.ndarray, low: int, high: int, nth: int) -> tuple[int, int]:
    """Quickselect in low:high. Returns the stretch that equals keys[nth], after the lesser keys."""
    seed = high - low
    while high - low > 1:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
        a, b, c = keys[low], keys[low + (seed * (high - low) >> 31)], keys[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        cut = low + _partition(keys[low:high], rows[low:high], pivot, False)
        if cut == low:  # The pivot is the least key: set aside all its equals, however many there are.
            cut = low + _partition(keys[low:high], rows[low:high], pivot, True)
            if nth < cut:
                return low, cut
        low, high = (low, cut) if nth < cut else (cut, high)
    return low, high


@step
def _partition(keys: np.ndarray, rows: np.ndarray, pivot: float, with_equals: bool) -> int:
    """Move the keys below the pivot to the front, without a branch on the data. Returns their number."""
    cut = np.uint64(0)
    for at in range(len(keys)):
        key, row = keys[at], rows[at]
        keys[at], rows[at] = keys[cut], rows[cut]
        keys[cut], rows[cut] = key, row
        cut += np.uint64(key <= pivot if with_equals else key < pivot)
    return int(np.int64(cut))


@allocating_kernel
def _boxes(leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = np.zeros(16, np.int64)
    children, depth = len(leaves), 0
    while depth == 0 or children > 1:
        children = -(-children // WIDTH)
        depth += 1
        levels[depth] = levels[depth - 1] + children
    boxes = _aligned(levels[depth], 1 + 2 * leaves.shape[1])
    for level in range(depth):
        children = levels[level] - levels[level - 1] if level else len(leaves)
        for slot in range((levels[level + 1] - levels[level]) * WIDTH):
            box, lane = boxes[levels[level] + slot // WIDTH], slot % WIDTH
            child = min(slot, children - 1)
            box[0, lane] = 0.0 if slot < children else np.inf
            for feature in range(leaves.shape[1]):
                if level:
                    row = (levels[level - 1] + child) * len(box) + 1 + 2 * feature
                    lows, highs = load(boxes, row), load(boxes, row + 1)
                else:
                    lows = highs = load(leaves, child * leaves.shape[1] + feature)
                box[1 + 2 * feature, lane], box[2 + 2 * feature, lane] = least(lows), greatest(highs)
    return boxes, levels[:depth]

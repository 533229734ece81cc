"""An order of the queries in which neighbors follow each other.

They then find the tree in the cache, and the queries of a squad need much the same leaves.
"""

import numpy as np

from knnbatch.search.compiled import allocating_kernel, step
from knnbatch.search.lanes import WIDTH
from knnbatch.search.points import grouped
from knnbatch.search.tree import Tree

#: A leaf is halved once for each feature, up to this often. More costs more than it saves.
_MOST_HALVINGS = 4


@allocating_kernel
def by_region(tree: Tree, queries: np.ndarray) -> np.ndarray:
    """Sort by leaf, and by part of a leaf where there are queries enough to fill a squad in each."""
    regions = len(tree.split_features)
    while regions > 2 * len(queries) + 1:
        regions //= 2
    for _ in range(min(queries.shape[1], _MOST_HALVINGS)):
        if 2 * WIDTH * regions <= len(queries):
            regions *= 2
    features, values = _splits(tree, regions)
    nodes = np.ones(len(queries), np.int32)
    for start in range(0, len(queries), 64):  # Many descents at once hide each other's waiting.
        some, their_nodes = queries[start : start + 64], nodes[start : start + 64]
        while their_nodes[0] < regions:
            for at in range(len(some)):
                node = np.uint64(their_nodes[at])
                their_nodes[at] = 2 * their_nodes[at] + (some[at, np.uint64(features[node])] >= values[node])
        for at in range(len(some)):
            their_nodes[at] -= regions
    return grouped(nodes, regions)[1]


@allocating_kernel
def _splits(tree: Tree, regions: int) -> tuple[np.ndarray, np.ndarray]:
    """The tree's heap of splits. Below a leaf it goes on by halving the longest side of the leaf's box."""
    known = len(tree.split_features)
    if regions <= known:
        return tree.split_features, tree.split_values
    features, values = np.zeros(regions, np.int32), np.full(regions, np.inf)
    _copy(tree.split_features, features[:known])
    _copy(tree.split_values, values[:known])
    boxes = np.empty((regions, 2 * tree.leaves.shape[1]))  # Each feature's low and high edge.
    for node in range(known, regions):
        box, parent = boxes[node], node // 2
        if parent < known:
            leaf = min(node - known, len(tree.leaves) - 1)
            _copy(tree.boxes[leaf // WIDTH, 1:, leaf % WIDTH], box)
        else:
            _copy(boxes[parent], box)
            box[2 * features[parent] + 1 - node % 2] = values[parent]  # A left half gets a new high edge.
        features[node], values[node] = _halving(box)
    return features, values


@step
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for place in range(len(target)):
        target[place] = source[place]


@step
def _halving(box: np.ndarray) -> tuple[int, float]:
    """The feature of a box's longest side, and the middle of that side."""
    longest = 0
    for low in range(0, len(box), 2):
        if box[low + 1] - box[low] > box[longest + 1] - box[longest]:
            longest = low
    return longest // 2, (box[longest] + box[longest + 1]) / 2

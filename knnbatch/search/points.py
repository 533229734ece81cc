"""Distinct points: equal rows are indexed, and answered, once."""

import numpy as np

from knnbatch.search.compiled import allocating_kernel, kernel, step


@step
def _mixed(state: np.uint64, word: np.uint64) -> np.uint64:
    """Fold 64 bits into a hash. Workspaces store these hashes, so the formula is part of their format."""
    state = (state ^ word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state >> np.uint64(29))


@step
def _row_hash(row: np.ndarray) -> np.uint64:
    state = np.uint64(len(row))
    for value in row:
        state = _mixed(state, np.float64(value + 0.0).view(np.uint64))  # Adding 0 turns -0 into 0.
    return _mixed(state, np.uint64(1))


@kernel
def hash_rows(values: np.ndarray, hashes: np.ndarray) -> None:
    """Set `hashes` (rows,) from `values` (rows, features)."""
    for row in range(len(values)):
        hashes[row] = _row_hash(values[row])


@kernel
def hash_in_texts(offsets: np.ndarray, letters: np.ndarray, hashes: np.ndarray) -> None:
    """Fold the bytes `letters[offsets[row]:offsets[row + 1]]` into each row's hash."""
    for row in range(len(hashes)):
        word = np.uint64(0)
        for letter in letters[offsets[row] : offsets[row + 1]]:
            word = word * np.uint64(1099511628211) + np.uint64(letter)
        hashes[row] = _mixed(_mixed(hashes[row], word), np.uint64(1))


@allocating_kernel
def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of (rows, features). Returns each row's point and each point's first row."""
    size = 16
    while size < 2 * len(values):
        size *= 2
    slots = np.full(size, -1, np.int32)
    point_of = np.empty(len(values), np.int32)
    first_rows = np.empty(len(values), np.int32)
    for row in range(len(values)):  # Hashing first lets the processor overlap the cache misses below.
        point_of[row] = _row_hash(values[row]) & np.uint64(size - 1)
    count = 0
    for row in range(len(values)):
        slot = point_of[row]
        while slots[slot] >= 0 and not _same(values, row, first_rows[slots[slot]]):
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot] = count
            first_rows[count] = row
            count += 1
        point_of[row] = slots[slot]
    return point_of, first_rows[:count]


@step
def _same(values: np.ndarray, one: int, other: int) -> bool:
    feature = 0
    while feature < values.shape[1] and values[one, feature] == values[other, feature]:
        feature += 1
    return feature == values.shape[1]


@allocating_kernel
def grouped(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Counting sort. The positions that hold key j are `members[starts[j]:starts[j + 1]]`, ascending."""
    starts = np.zeros(count + 2, np.int32)
    for key in keys:
        starts[key + 2] += 1
    for key in range(2, count + 2):
        starts[key] += starts[key - 1]
    members = np.empty(len(keys), np.int32)
    for position in range(len(keys)):
        members[starts[keys[position] + 1]] = position
        starts[keys[position] + 1] += 1
    return starts[:-1], members

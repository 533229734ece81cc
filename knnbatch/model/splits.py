"""Seeded folds and samples of ordered rows."""

import numpy as np

from knnbatch.model.rows import Rows

FOLDS = 5


def generator(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers. Those for one purpose have nothing to do with those for another."""
    return np.random.default_rng([seed % 2**64, *purpose.encode()])


def folds(rows: Rows, random: np.random.Generator, count: int = FOLDS) -> np.ndarray:
    """Each row's fold. Groups are dealt out whole, like cards: label by label, and the largest first."""
    sizes = rows.unit_sizes
    deck = random.permutation(len(sizes))
    if rows.groups is None:
        suits = rows.labels
    else:  # A group of mixed labels counts for its rarest, which most needs to be spread.
        rarity = np.argsort(np.argsort(rows.label_sizes, kind="stable"))
        suits = np.full(len(sizes), rows.label_count)
        np.minimum.at(suits, rows.units, rarity[rows.labels])
        deck = _stably_by(-np.log2(sizes).astype(np.int8), deck)
    deck = _stably_by(suits.astype(np.min_scalar_type(rows.label_count)), deck)
    dealt = np.empty(len(sizes), np.int8)
    dealt[deck] = np.arange(len(sizes)) % count
    return dealt[rows.units]


def _quotas(sizes: np.ndarray, total: int) -> np.ndarray:
    """Share out about `total` rows equally among labels. What a small one cannot use goes to the rest."""
    ascending = np.sort(sizes)
    left = total - (np.cumsum(ascending) - ascending)
    return np.minimum(sizes, max(1, (left // np.arange(len(sizes), 0, -1)).max()))


def sample(rows: Rows, size: int, random: np.random.Generator, *, evenly: bool = False) -> np.ndarray:
    """About `size` row numbers, ascending: drawn from all rows alike, or `evenly` from each label."""
    if size >= len(rows):
        return np.arange(len(rows))
    if not evenly:
        return np.sort(random.choice(len(rows), size, replace=False))
    sizes = rows.label_sizes
    drawn = [
        start + random.choice(among, quota, replace=False)
        for start, among, quota in zip(np.cumsum(sizes) - sizes, sizes, _quotas(sizes, size), strict=True)
    ]
    return np.sort(np.concatenate(drawn))


def _stably_by(keys: np.ndarray, deck: np.ndarray) -> np.ndarray:
    return deck[np.argsort(keys[deck], kind="stable")]

"""What the benchmarks run on: simulated fish, and public data sets where they are at hand."""

import os
from pathlib import Path

import numpy as np

REAL_DATA = Path(os.environ.get("KNNBATCH_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
SPECIES = 7


def simulated_fish(
    rows: int, features: int, seed: int, rounded: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Measurements and species numbers. Each measurement follows a fish's size, as a weight or a length."""
    species, rng = np.random.default_rng(features), np.random.default_rng([features, seed])
    sizes, shapes = species.normal(3.2, 0.35, SPECIES), species.normal(0, 0.15, (SPECIES, features))
    powers = np.where(np.arange(features) == 1, 3.0, 1.0)
    labels = rng.integers(SPECIES, size=rows)
    size = sizes[labels] + rng.normal(0, 0.25, rows)
    logs = (size[:, None] - 3.2) * powers + shapes[labels] + rng.normal(0, 0.06, (rows, features))
    values = np.exp(logs + np.where(powers == 3, 5.5, 3.2))
    return (np.where(powers == 3, values.round(), values.round(1)) if rounded else values), labels

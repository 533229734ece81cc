"""The envelope of the training rows: their usual sizes and proportions, whatever the model's metric."""

import numpy as np

from knnbatch.model.transform import Transform

#: Logs count as varying by at least this much in every direction, so a few per cent is never strange.
_LEAST_SPREAD = 0.05
_TINY = 1e-300


def fit(values: np.ndarray) -> Transform:
    """The map under which these rows are a ball of spread 1."""
    logged = (values > 0).mean(axis=0) >= 0.95
    floors = np.where(logged, _TINY, 0.0)
    kept = values[(values[:, logged] > 0).all(axis=1)]
    points = Transform.logging(floors).apply(kept if len(kept) else values)
    spread = points.std(axis=0)
    scale = np.where(logged | (spread == 0), 1.0, spread)
    covariance = np.atleast_2d(np.cov(points / scale, rowvar=False, bias=True))
    axes = np.linalg.inv(np.linalg.cholesky(covariance + _LEAST_SPREAD**2 * np.eye(len(scale))))
    return Transform(floors, points.mean(axis=0), scale, np.ascontiguousarray(axes))


def reach(envelope: Transform, values: np.ndarray) -> np.ndarray:
    """How far out each raw row lies."""
    return np.sqrt((envelope.apply(values) ** 2).sum(axis=1))

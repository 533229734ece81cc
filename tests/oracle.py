"""The vote, stated plainly on a full table of distances. It shares no code with the product."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

TOLERANCE = 1e-9


class Outcome(NamedTuple):
    winner: object
    fractions: dict  #: By label, for the labels with votes.
    is_tie: bool
    settled_by: str
    radius: float
    shares: np.ndarray  #: Of each training row; 0 for a row with no vote.
    voter_count: int


def distance_table(training, queries, metric="euclidean", p=2.0, labels=None):
    """Distances, (queries, training rows). Covariances are the population form, from the training rows."""
    training, queries = np.asarray(training, float), np.asarray(queries, float)
    if metric == "inner-product":
        return -(queries @ training.T)
    if metric == "minkowski":
        return cdist(queries, training, "minkowski", p=p)
    if metric == "jaccard":
        return cdist(queries != 0, training != 0, "jaccard")
    if metric == "cosine":  # SciPy leaves a rounding error where the distance is 0.
        table = cdist(queries, training, "cosine")
        return np.where(table < 1e-15, 0.0, table)
    if metric in ("mahalanobis", "within-class"):
        groups = np.asarray(labels) if metric == "within-class" else np.zeros(len(training))
        centred = training.copy()
        for group in np.unique(groups):
            centred[groups == group] -= training[groups == group].mean(axis=0)
        return cdist(queries, training, "mahalanobis", VI=np.linalg.pinv(centred.T @ centred / len(training)))
    return cdist(queries, training, {"manhattan": "cityblock"}.get(metric, metric))


def nearest_rows(distances, k):
    """The k nearest training rows of each query, by (distance, row)."""
    return np.argsort(distances, axis=-1, kind="stable")[..., :k]


def vote(distances, labels, k, weights="uniform", balanced=False):
    """The outcome for one query, given its distance to every training row."""
    labels = np.asarray(labels)
    radius = np.sort(distances)[k - 1]
    if weights == "distance" and (distances == 0).any():
        radius = 0.0
    at_radius = abs(distances - radius) <= TOLERANCE * abs(radius)
    distances = np.where(at_radius, radius, distances)
    nearer = distances < radius
    shares = nearer + at_radius * (k - nearer.sum()) / at_radius.sum()
    voting = nearer | at_radius
    if weights == "distance" and radius > 0:
        shares = shares / distances
    sizes = {label: (labels == label).sum() for label in sorted(set(labels[voting].tolist()))}
    if balanced:
        for label, size in sizes.items():
            shares[labels == label] /= size
    shares /= shares.sum()

    fractions = {label: shares[labels == label].sum() for label in sizes}
    merits = {
        "most votes": fractions.get,
        "nearest voter": lambda label: -distances[voting & (labels == label)].min(),
        "more training samples": sizes.get,
    }
    leaders, settled_by = list(sizes), "name"
    for reason, merit in merits.items():
        best = max(map(merit, leaders))
        leaders = [label for label in leaders if merit(label) >= best - TOLERANCE * abs(best)]
        if len(leaders) == 1:
            settled_by = reason
            break
    return Outcome(
        leaders[0], fractions, settled_by != "most votes", settled_by, radius, shares, voting.sum()
    )


def classify(training, labels, queries, k, metric="euclidean", p=2.0, weights="uniform", balanced=False):
    """One outcome per query."""
    table = distance_table(training, queries, metric, p, labels)
    return [vote(distances, labels, k, weights, balanced) for distances in table]

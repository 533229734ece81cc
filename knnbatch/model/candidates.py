"""The settings that a user's options leave open, the simplest first."""

import math
from dataclasses import replace
from itertools import product

from knnbatch.errors import KnnbatchError
from knnbatch.model.options import Options, plain
from knnbatch.model.rows import Rows
from knnbatch.model.spec import COVARIANCE_METRICS, UNSCALED_METRICS, Spec

K_GRID = (1, 2, 3, 4, 5, 7, 9, 11, 15, 21, 29, 41, 57, 79, 111, 151, 211, 301)
#: A covariance is tried only with this many rows for each feature, and up to this many features.
_ROWS_PER_FEATURE = 5
_MOST_FEATURES = 128


def default(options: Options, samples: int) -> Spec:
    """What the options give, and the usual value for all else."""
    options = plain(options)
    k = round(math.sqrt(samples)) if options.k == "sqrt" else options.k or min(Spec.k, (samples + 1) // 2)
    if not 1 <= k <= samples:
        raise KnnbatchError(
            f"k is {k}, but there are only {samples} training samples. Give a smaller k, or ingest more."
        )
    return replace(options.spec(), k=k)


def spaces(rows: Rows, options: Options) -> list[Spec]:
    """One setting for each way of measuring distance. Their k and votes are the default's."""
    options, first = plain(options), default(options, len(rows))
    # Another scaler or a log would move the zero, on which these depend.
    if first.metric in ("cosine", "inner-product", *UNSCALED_METRICS):
        return [first]
    features = rows.values.shape[1]
    shapes = [("euclidean", "standard"), ("manhattan", "standard")]
    if 1 < features <= min(_MOST_FEATURES, len(rows) / _ROWS_PER_FEATURE):
        shapes += [("within-class", "standard"), ("mahalanobis", "standard")]
    shapes += [("euclidean", "none"), ("manhattan", "none"), ("euclidean", "minmax"), ("euclidean", "robust")]
    if options.scaler not in (None, "standard"):  # Whitening would undo the scaler that was asked for.
        shapes = shapes[:2]
    if features == 1 or first.metric in COVARIANCE_METRICS:
        shapes = shapes[:1]
    logs = [False, True] if options.log is None and rows.statistics.log_floors.any() else [first.log]
    found = (
        replace(first, metric=options.metric or metric, scaler=options.scaler or scaler, log=log)
        for (metric, scaler), log in product(shapes, logs)
    )
    return list(dict.fromkeys(found))


def _votes(options: Options) -> list[tuple[str, bool]]:
    """The weights to try, each with whether votes are balanced."""
    first = options.spec()
    is_open = options.weights is None and first.metric != "inner-product"
    weights = ["uniform", "distance"] if is_open else [first.weights]
    is_open = options.balanced is None and options.target == "balanced-accuracy"
    return [(weight, even) for even in ([False, True] if is_open else [first.balanced]) for weight in weights]


def grid(space: Spec, options: Options, voters: int) -> list[list[Spec]]:
    """The settings to try in one space, by kind of vote and by k, when so many samples can vote."""
    ks = [k for k in K_GRID if k <= max(1, voters // 2)]
    return [
        [replace(space, k=k, weights=weights, balanced=even) for k in ks] for weights, even in _votes(options)
    ]

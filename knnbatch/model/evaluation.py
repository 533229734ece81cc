"""Evaluation on rows that neither tuning nor scaling has seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnbatch.model import baselines
from knnbatch.model.intervals import interval
from knnbatch.model.options import Options
from knnbatch.model.rows import Rows
from knnbatch.model.splits import FOLDS, folds, generator
from knnbatch.model.tuning import Tuning, tune

_FEWEST_ROWS = 10
#: Up to this many rows, or groups, one held-out part would say too little, so each fold is judged in turn.
_SMALL_ROWS, _SMALL_GROUPS = 5000, 50


class Confusion(NamedTuple):
    """One entry for each pair of labels that occurs."""

    true: np.ndarray
    predicted: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Evaluation:
    method: str
    rows: int  #: How many were judged.
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    balanced_accuracy: float
    majority_accuracy: float
    bayes_accuracy: float
    confusion: Confusion
    support: np.ndarray  #: By label, as are the next two, which are NaN where undefined.
    precision: np.ndarray
    recall: np.ndarray


def choose(rows: Rows, options: Options, threads: int = 1) -> tuple[Tuning, Evaluation | None]:
    """The settings for a model of all the rows, and how well such a model does."""
    return tune(rows, options, threads), evaluate(rows, options, threads)


def evaluate(rows: Rows, options: Options, threads: int = 1) -> Evaluation | None:
    """Judge the whole of training, tuning included. None if the rows are too few."""
    rows = rows.ordered
    parts = _judged_parts(rows, options)
    if not parts:
        return None
    guesses = np.full((3, len(rows)), -1, np.int32)
    for judged in parts:
        training, values = rows.part(~judged), rows.values[judged]
        classifier = training.classifier(tune(training, options, threads).spec)
        guesses[0, judged] = classifier.answer(values, 1, threads).decisions.winners
        guesses[1, judged] = training.label_sizes.argmax()
        guesses[2, judged] = baselines.gaussian_bayes(training, values)
    judged = guesses[0] >= 0
    if len(parts) == 1:
        method = f"{100 * judged.mean():.2g}% held out"
    else:
        method = f"{len(parts)}-fold {'' if options.k else 'nested '}cross-validation"
    return _summary(method, rows.part(judged), *guesses[:, judged])


def _judged_parts(rows: Rows, options: Options) -> list[np.ndarray]:
    """A mask for each part to hold out."""
    if len(rows) < _FEWEST_ROWS or len(rows.unit_sizes) < 2:
        return []
    fold_of = folds(rows, generator(options.seed, "evaluation"))
    sizes = np.bincount(fold_of)
    chosen = np.arange(len(sizes))
    if len(rows) > _SMALL_ROWS and len(rows.unit_sizes) > _SMALL_GROUPS:
        chosen = np.argsort(abs(sizes - len(rows) / FOLDS), kind="stable")[:1]
    if isinstance(options.k, int) and options.k > len(rows) - sizes[chosen].max():
        return []
    return [fold_of == fold for fold in chosen]


def _summary(
    method: str, rows: Rows, predicted: np.ndarray, majority: np.ndarray, bayes: np.ndarray
) -> Evaluation:
    labels, count, support = rows.labels, rows.label_count, rows.label_sizes
    hits = predicted == labels
    right = np.bincount(labels[hits], minlength=count)
    with np.errstate(invalid="ignore"):
        precision, recall = right / np.bincount(predicted, minlength=count), right / support
    pairs, counts = np.unique(labels.astype(np.int64) * count + predicted, return_counts=True)
    low, high = interval(hits, rows.units)
    return Evaluation(
        method=method,
        rows=len(rows),
        accuracy=float(hits.mean()),
        accuracy_low=low,
        accuracy_high=high,
        balanced_accuracy=float(np.nanmean(recall)),
        majority_accuracy=float((majority == labels).mean()),
        bayes_accuracy=float((bayes == labels).mean()),
        confusion=Confusion(pairs // count, pairs % count, counts),
        support=support,
        precision=precision,
        recall=recall,
    )

"""Evaluation on rows that neither tuning nor scaling has seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnbatch.model.baselines import gaussian_bayes
from knnbatch.model.intervals import interval
from knnbatch.model.options import Options
from knnbatch.model.rows import Rows
from knnbatch.model.splits import FOLDS, folds, generator, sample
from knnbatch.model.tuning import Tuning, check, tune, tune_unchecked

_FEWEST_ROWS = 10
#: Up to this many rows, or groups, one held-out part would say too little, so each fold is judged in turn.
_SMALL_ROWS, _SMALL_GROUPS = 5000, 50
#: More held-out rows than this would narrow the interval by less than 0.2 points.
_MOST_JUDGED = 250_000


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
    """The settings for a model of all the rows, and how well such a model does.

    Where a single part is held out, the tuning made without it serves the final model too.
    """
    evaluation, tuning = _judge(rows, options, threads)
    if tuning is None or not tuning.trials or rows.fault(tuning.spec):
        tuning = tune(rows, options, threads)
    return tuning, evaluation


def evaluate(rows: Rows, options: Options, threads: int = 1) -> Evaluation | None:
    """Judge the whole of training, tuning included. None if the rows are too few."""
    return _judge(rows, options, threads)[0]


def _judge(rows: Rows, options: Options, threads: int) -> tuple[Evaluation | None, Tuning | None]:
    """The evaluation, and a tuning made for it that would serve all rows."""
    check(rows, options)
    rows = rows.ordered
    parts = _held_out_parts(rows, options)
    guesses = np.full((3, len(rows)), -1, np.int32)
    for held_out in parts:
        training = rows.part(~held_out)
        tuning = tune_unchecked(training, options, threads)
        spec, transform = tuning.spec, training.statistics.transform(tuning.spec)
        is_usable = rows.usable(spec, transform)
        voters, judged = training.part(is_usable[~held_out]), np.flatnonzero(held_out & is_usable)
        if len(voters) < spec.k or not len(judged):
            return None, None
        if len(judged) > _MOST_JUDGED:
            judged = judged[sample(rows.part(judged), _MOST_JUDGED, generator(options.seed, "judged"))]
        values = rows.values[judged]
        guesses[0, judged] = voters.classifier(spec, transform).answer(values, 1, threads).decisions.winners
        guesses[1, judged] = training.label_sizes.argmax()
        guesses[2, judged] = gaussian_bayes(training, values, options.seed)
    if not parts:
        return None, None
    is_judged = guesses[0] >= 0
    evaluation = _summary(_method(parts, options), rows.part(is_judged), *guesses[:, is_judged])
    # One negative value among the held-out rows would take the log off its feature.
    is_same_space = np.array_equal(transform.floors > 0, rows.statistics.transform(spec).floors > 0)
    return evaluation, tuning if len(parts) == 1 and is_same_space else None


def _held_out_parts(rows: Rows, options: Options) -> list[np.ndarray]:
    """A mask for each part to hold out in turn."""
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


def _method(parts: list[np.ndarray], options: Options) -> str:
    if len(parts) > 1:
        return f"{len(parts)}-fold {'' if options.k else 'nested '}cross-validation"
    share = np.format_float_positional(100 * parts[0].mean(), 2, fractional=False, trim="-")
    return f"{'a sample of ' if parts[0].sum() > _MOST_JUDGED else ''}{share}% held out"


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

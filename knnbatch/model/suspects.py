"""Suspect labels: what the other samples make of each training sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnbatch.model.classifier import Classifier
from knnbatch.model.rows import Rows
from knnbatch.model.trials import LARGEST_GROUP
from knnbatch.search.election import Hearings
from knnbatch.search.metrics import TOLERANCE
from knnbatch.search.points import distinct, hash_rows
from knnbatch.search.vote import Rule

#: A label is judged by the model's k neighbors, but by no fewer and no more than these.
_JURY = (9, 21)
#: The most neighbors, over all samples, that are fetched for the model's own votes, or to leave groups out.
_AFFORDABLE = 150_000_000


class Review(NamedTuple):
    """One value per training sample, in the order given."""

    #: The model's own vote without the sample and its group. -1 where no one is left to vote and, when
    #: millions of distinct samples meet a large k, for all but a share of them that their values pick.
    predicted: np.ndarray
    suggested: np.ndarray  #: The label that its neighbors favor.
    agreement: np.ndarray  #: Their share for its own label.
    suspicion: np.ndarray  #: The lead of the suggested label over its own, from 0 to 1.


def review(classifier: Classifier, rows: Rows, threads: int = 1) -> Review:
    """`classifier` was fitted on these rows, in this order."""
    rule, groups = classifier.spec.rule, _groups_to_leave_out(rows)
    question_of, asked = _questions(classifier, groups)
    labels = rows.labels[asked].astype(np.int32)
    found = Review(
        np.full(len(asked), -1, np.int32), labels.copy(), np.ones(len(asked)), np.zeros(len(asked))
    )

    is_predicted = _picked(rows.values, _AFFORDABLE / (len(asked) * rule.k))
    is_wanted = np.bincount(question_of, is_predicted) > 0
    juries = _jury_sizes(rows.label_sizes, rule.k)[labels]
    # Questions of one kind need the same rules and the same depth of search.
    kinds = 4 * juries + 2 * is_wanted + (groups[asked] >= 0)
    for kind in np.flatnonzero(np.bincount(kinds)):
        which = np.flatnonzero(kinds == kind)
        rules = [Rule(juries[which[0]], False, rule.balanced), *([rule] if is_wanted[which[0]] else [])]
        heard = _hear(classifier, rows, groups, asked[which], rules, threads)
        if len(rules) > 1:
            found.predicted[which] = heard.winners[1]
        lead = heard.fractions[0] - heard.agreement[0]
        found.agreement[which] = heard.agreement[0]
        is_suspect = lead > TOLERANCE
        found.suggested[which[is_suspect]] = heard.winners[0, is_suspect]
        found.suspicion[which[is_suspect]] = lead[is_suspect]
    found = Review(*(column[question_of] for column in found))
    found.predicted[~is_predicted] = -1
    return found


def _groups_to_leave_out(rows: Rows) -> np.ndarray:
    """Each row's group, or -1 where just the row is left out: it is alone, or its group is too large."""
    if rows.groups is None:
        return np.full(len(rows), -1, np.int32)
    sizes = rows.unit_sizes[rows.units]
    largest = min(LARGEST_GROUP, _AFFORDABLE // len(rows), len(rows) - 1)
    return np.where((sizes > 1) & (sizes <= largest), rows.units, -1)


def _questions(classifier: Classifier, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of one point, label and group are one question. Returns each row's, and a row for each."""
    return distinct(np.stack([classifier.electorate.tallies.tally_of, groups], axis=1, dtype=np.float64))


def _picked(values: np.ndarray, share: float) -> np.ndarray:
    """A mask of about this share of the rows. A smaller share is part of a larger, so versions overlap."""
    if share >= 1:
        return np.ones(len(values), bool)
    hashes = np.empty(len(values), np.uint64)
    hash_rows(np.require(values, np.float64, ["C", "W"]), hashes)
    return hashes < np.uint64(share * 2.0**64)


def _jury_sizes(label_sizes: np.ndarray, k: int) -> np.ndarray:
    """By label. The other samples of a small label must be able to win, unless there are none."""
    usual = np.clip(k, *_JURY)
    return np.where(label_sizes > 1, np.minimum(usual, 2 * label_sizes - 3), usual)


def _hear(
    classifier: Classifier,
    rows: Rows,
    groups: np.ndarray,
    asked: np.ndarray,
    rules: Sequence[Rule],
    threads: int,
) -> Hearings:
    """The asked rows are all in groups to leave out, or none of them is."""
    units = np.arange(len(rows), dtype=np.int32)
    if groups[asked[0]] >= 0:
        units = np.where(groups >= 0, groups, units + groups.max() + 1)
    queries = classifier.transform.apply(rows.values.take(asked, 0))
    return classifier.electorate.hear(queries, rows.labels[asked], rules, threads, (units[asked], units))

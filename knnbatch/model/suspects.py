"""Suspect labels: what the other samples make of each training sample."""

from typing import NamedTuple

import numpy as np

from knnbatch.model.classifier import Classifier
from knnbatch.model.rows import Rows
from knnbatch.search.vote import Rule


class Review(NamedTuple):
    """One value per training sample, in the order given."""

    predicted: np.ndarray  #: The model's own vote without the sample, or -1 if too few others are left.
    suggested: np.ndarray  #: The label that its neighbors favor.
    agreement: np.ndarray  #: Their share for its own label.
    suspicion: np.ndarray  #: The lead of the suggested label over its own, from 0 to 1.


def review(classifier: Classifier, rows: Rows, threads: int = 1) -> Review:
    """`classifier` was fitted on these rows, in this order."""
    if len(rows) < 2:
        return Review(np.full(1, -1), rows.labels, np.ones(1), np.zeros(1))
    rule, alone = classifier.spec.rule, np.arange(len(rows))
    rules = [rule._replace(k=min(rule.k, len(rows) - 1)), Rule(min(9, len(rows) - 1))]
    queries = classifier.transform.apply(rows.values)
    heard = classifier.electorate.hear(queries, rows.labels, rules, threads, (alone, alone))
    return Review(
        heard.winners[0], heard.winners[1], heard.agreement[1], heard.fractions[1] - heard.agreement[1]
    )

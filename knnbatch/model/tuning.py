"""Tuning: a race between settings, judged by leave-one-out votes."""

from dataclasses import dataclass, replace

import numpy as np

from knnbatch.model import candidates
from knnbatch.model.options import Options, plain
from knnbatch.model.rows import Rows, UnusableRow
from knnbatch.model.spec import Spec
from knnbatch.model.splits import generator, sample
from knnbatch.model.trials import Trials
from knnbatch.search.vote import Rule

__all__ = ["Trial", "Tuning", "UnusableRow", "plain", "tune"]


@dataclass(frozen=True)
class Trial:
    spec: Spec
    score: float  #: The target, by leave-one-out.
    is_chosen: bool


@dataclass(frozen=True)
class Tuning:
    spec: Spec
    trials: list[Trial]


def tune(rows: Rows, options: Options, threads: int = 1) -> Tuning:
    """Choose whatever the options leave open."""
    spec = candidates.default(options, len(rows))
    for reason, faulty in spec.distance.faults(rows.values).items():
        raise UnusableRow(int(faulty.argmax()), reason)
    rows = rows.ordered
    if options.k or len(rows.unit_sizes) < 2:
        return Tuning(spec, [])
    trials = Trials(rows, options.seed, threads)
    asked = sample(rows, 4000, generator(options.seed, "tuning"))
    scores = {}
    for space in candidates.spaces(rows, options):
        specs = [
            replace(space, k=int(k), weights=weights, balanced=balanced)
            for weights, balanced in candidates.votes(options)
            for k in candidates.ks(trials.voters)
        ]
        rules: list[Rule] = [spec.rule for spec in specs]
        scores.update(zip(specs, trials.hits(space, rules, asked).mean(axis=1), strict=True))
    best = max(scores, key=lambda spec: scores[spec])
    return Tuning(best, [Trial(spec, float(score), spec == best) for spec, score in scores.items()])

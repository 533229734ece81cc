"""Tuning: a race between ways of measuring distance, judged by leave-one-out votes."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from knnbatch.model import candidates
from knnbatch.model.options import Options, plain
from knnbatch.model.rows import Rows, UnusableRow
from knnbatch.model.spec import Spec
from knnbatch.model.splits import generator, sample
from knnbatch.model.standings import Standings
from knnbatch.model.trials import Trials

__all__ = ["Trial", "Tuning", "UnusableRow", "check", "plain", "tune", "tune_unchecked"]

Item = TypeVar("Item")


class _Round(NamedTuple):
    asked: int  #: Samples whose labels are put to the vote.
    survivors: int  #: The most spaces that go on.


_HEATS = (_Round(1000, 6), _Round(5000, 2))
_FINAL = _Round(20_000, 1)
#: The heats draw their voters from a sample of this size. In the final all rows vote.
_HEAT_ROWS = 50_000


@dataclass(frozen=True)
class Trial:
    spec: Spec
    score: float  #: The target, by leave-one-out.
    is_chosen: bool
    rows: int = 0  #: How many samples the score rests on: fewer for a space that dropped out early.


@dataclass(frozen=True)
class Tuning:
    spec: Spec
    trials: list[Trial]


def tune(rows: Rows, options: Options, threads: int = 1) -> Tuning:
    """Choose whatever the options leave open. With k given, or all rows in one group, nothing is tried."""
    check(rows, options)
    tuning = tune_unchecked(rows.ordered, options, threads)
    if tuning.trials and rows.fault(tuning.spec):
        spaces = [space for space in candidates.spaces(rows, options) if not rows.fault(space)]
        return _race(rows.ordered, spaces, options, threads)
    return tuning


def check(rows: Rows, options: Options) -> None:
    """Refuse options and rows that cannot make a model."""
    spec = candidates.default(options, len(rows))
    if fault := rows.fault(spec):
        raise fault


def tune_unchecked(rows: Rows, options: Options, threads: int) -> Tuning:
    """Tune on ordered rows, passing over any that have no distance."""
    if options.k or len(rows.unit_sizes) < 2:
        return Tuning(candidates.default(options, len(rows)), [])
    return _race(rows, candidates.spaces(rows, options), options, threads)


def _race(rows: Rows, spaces: list[Spec], options: Options, threads: int) -> Tuning:
    random, is_balanced = generator(options.seed, "tuning"), options.target == "balanced-accuracy"
    everyone, few = Trials(rows, options.seed, threads), rows.part(sample(rows, _HEAT_ROWS, random))
    heats = everyone if few is rows or len(few.unit_sizes) < 2 else Trials(few, options.seed, threads)
    results: dict[Spec, list[tuple[Spec, float, int]]] = {}
    for stage in (*_HEATS, _FINAL):
        if len(spaces) == 1 and stage is not _FINAL:
            continue
        trials = everyone if stage is _FINAL else heats
        asked = sample(trials.rows, stage.asked, random, evenly=is_balanced)
        grids = [candidates.grid(space, options, trials.voters) for space in spaces]
        standings = _standings(trials, grids, asked, is_balanced)
        for space, grid, scores in zip(spaces, grids, standings.scores, strict=True):
            scored = zip(_flat(grid), scores.ravel().tolist(), strict=True)
            results[space] = [(spec, score, len(asked)) for spec, score in scored]
        if len(asked) == len(rows):
            break
        spaces = [spaces[place] for place in standings.contenders(stage.survivors)]
    place, vote, k = standings.choice()
    chosen = grids[place][vote][k]
    tried = _flat(list(results.values()))
    return Tuning(chosen, [Trial(spec, score, spec == chosen, count) for spec, score, count in tried])


def _standings(
    trials: Trials, grids: list[list[list[Spec]]], asked: np.ndarray, is_balanced: bool
) -> Standings:
    ks, labels = np.array([spec.k for spec in grids[0][0]]), trials.rows.labels[asked]
    hits = np.array([trials.hits(_flat(grid), asked) for grid in grids])
    weights = 1 / np.bincount(labels)[labels] if is_balanced else np.ones(len(asked))
    hits = hits.reshape(len(grids), -1, len(ks), len(asked))
    return Standings(hits, ks, weights / weights.sum(), trials.rows.units[asked])


def _flat(lists: list[list[Item]]) -> list[Item]:
    return [item for items in lists for item in items]

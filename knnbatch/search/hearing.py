"""Votes on samples whose labels are known, under many rules at once and without their own group."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnbatch.search.compiled import kernel, step
from knnbatch.search.index import Index
from knnbatch.search.points import grouped
from knnbatch.search.vote import Desk, Rule, Tallies, count_labels, desk_for, radius_of, vote
from knnbatch.search.walk import Voters

#: Where more of its own group than this surround a query, a new index is quicker than a deeper search.
_MOST_SPARE = 4096


class Hearings(NamedTuple):
    """What the votes under several rules made of samples whose labels are known; each is (rules, samples)."""

    winners: np.ndarray
    fractions: np.ndarray  #: The winner's.
    agreement: np.ndarray  #: The fraction for the sample's own label.


class _Docket(NamedTuple):
    rules: np.ndarray  #: (rules, 3)
    labels: np.ndarray  #: By query, as are the groups.
    groups: np.ndarray
    starts: np.ndarray  #: The samples of group j are counted by tallies[starts[j]:starts[j + 1]].
    tallies: np.ndarray


def hear(
    index: Index,
    tallies: Tallies,
    queries: np.ndarray,
    labels: np.ndarray,
    rules: Sequence[Rule],
    threads: int,
    leaving_out: tuple[np.ndarray, np.ndarray] | None,
) -> Hearings:
    """See `Electorate.hear`. The search goes some spare samples beyond k, and further where they run out."""
    query_groups, groups = (
        np.asarray(part, np.int32) for part in leaving_out or (np.zeros(len(queries)), ())
    )
    starts, members = grouped(groups, int(max(groups.max(initial=0), query_groups.max(initial=0))) + 1)
    docket = _Docket(
        np.array(rules, np.int64), labels.astype(np.int32), query_groups, starts, tallies.tally_of[members]
    )
    shape = len(rules), len(queries)
    hearings = Hearings(np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape))
    prepared, pending = index.metric.prepare(queries), np.arange(len(queries), dtype=np.int32)
    own = threading.local()  # Leaving out changes the counts for a moment, so each thread has a copy.

    def hear_run(which: np.ndarray, found: Voters) -> np.ndarray:
        if not hasattr(own, "tallies"):
            own.tallies = tallies._replace(counts=tallies.counts.copy(), sizes=tallies.sizes.copy())
        numbers = pending[which]
        return numbers[: _hear(own.tallies, numbers, found, docket, depth, desk_for(tallies), hearings)]

    k, largest = max(rule.k for rule in rules), int(np.diff(starts).max())
    spare = min(32 + k // 4, _MOST_SPARE)
    while len(pending) and spare <= _MOST_SPARE:
        depth = min(k + min(spare, largest), len(index))
        pending = np.concatenate(index.search(prepared[pending], depth, threads, hear_run, bundling=False))
        spare *= 4

    for group in np.unique(query_groups[pending]):
        others, numbers = np.flatnonzero(groups != group), pending[query_groups[pending] == group]
        if len(others):
            smaller, their_labels = index.of_rows(others), tallies.labels[tallies.tally_of[others]]
            recounted = count_labels(smaller.tree, their_labels.astype(np.int32), len(tallies.sizes))
            heard = hear(smaller, recounted, queries[numbers], labels[numbers], rules, threads, None)
            for whole, part in zip(hearings, heard, strict=True):
                whole[:, numbers] = part
    return hearings


@kernel
def _hear(
    tallies: Tallies,
    numbers: np.ndarray,
    found: Voters,
    docket: _Docket,
    depth: int,
    desk: Desk,
    out: Hearings,
) -> int:
    """Fill in the hearings. Returns how many queries need a deeper search; they then lead `numbers`."""
    k, pending = 0, 0
    for number in range(len(docket.rules)):
        k = max(k, docket.rules[number, 0])
    for at in range(len(numbers)):
        query, label = numbers[at], docket.labels[numbers[at]]
        group = docket.groups[query]
        absent = docket.tallies[docket.starts[group] : docket.starts[group + 1]]
        surely_deep_enough = depth >= min(k + len(absent), len(tallies.tally_of))
        searched = (
            np.inf if surely_deep_enough else radius_of(tallies, found, at, Rule(depth, False, False))[0]
        )
        _recount(tallies, absent, -1)
        if surely_deep_enough or _count_within(tallies, found, at, searched) >= k:
            for number in range(len(docket.rules)):
                desk.fractions[label] = 0.0
                rule = Rule(docket.rules[number, 0], docket.rules[number, 1] > 0, docket.rules[number, 2] > 0)
                winner = vote(tallies, found, at, rule, desk).winner
                out.winners[number, query], out.agreement[number, query] = winner, desk.fractions[label]
                out.fractions[number, query] = desk.fractions[winner] if winner >= 0 else 0.0
        else:
            numbers[pending] = query
            pending += 1
        _recount(tallies, absent, 1)
    return pending


@step
def _count_within(tallies: Tallies, found: Voters, at: int, radius: float) -> int:
    """The samples that come before the first voter beyond the radius."""
    count = 0
    for voter in range(found.starts[at], found.starts[at + 1]):
        if found.distances[voter] > radius:
            break
        for tally in range(tallies.starts[found.points[voter]], tallies.starts[found.points[voter] + 1]):
            count += tallies.counts[tally]
    return count


@step
def _recount(tallies: Tallies, absent: np.ndarray, change: int) -> None:
    for tally in absent:
        tallies.counts[tally] += change
        tallies.sizes[tallies.labels[tally]] += change

"""Labeled points that answer queries: the search and the vote, run together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnbatch.errors import KnnbatchError
from knnbatch.search.compiled import allocating_kernel, kernel, prefetch
from knnbatch.search.hearing import Hearings, hear
from knnbatch.search.index import Index
from knnbatch.search.listing import list_nearest
from knnbatch.search.vote import GROUNDS, Desk, Rule, Tallies, Verdict, count_labels, desk_for, vote
from knnbatch.search.walk import Voters


class Fractions(NamedTuple):
    """Query j gave `values[starts[j]:starts[j + 1]]` of its vote to the labels at the same places."""

    starts: np.ndarray
    labels: np.ndarray
    values: np.ndarray


class Decisions(NamedTuple):
    """One value per query."""

    winners: np.ndarray
    fractions: np.ndarray  #: The winner's.
    voter_counts: np.ndarray
    ties: np.ndarray


class Answers(NamedTuple):
    decisions: Decisions
    fractions: Fractions
    distances: np.ndarray  #: (queries, listed)
    rows: np.ndarray  #: (queries, listed)


class Ballots(NamedTuple):
    """Every sample that votes on one query, by (distance, row)."""

    rows: np.ndarray
    distances: np.ndarray
    shares: np.ndarray  #: Of the whole vote. They sum to 1.
    radius: float
    settled_by: str  #: One of `vote.GROUNDS`.


class Electorate:
    """An index and its samples' labels, numbered from 0 in the order of their names."""

    def __init__(self, index: Index, labels: np.ndarray, label_count: int) -> None:
        self.index = index
        self.tallies: Tallies = count_labels(index.tree, labels.astype(np.int32), label_count)

    def answer(self, queries: np.ndarray, rule: Rule, listed: int = 1, threads: int = 1) -> Answers:
        """Vote on each row of (queries, features), and list its `listed` nearest samples, at most k."""
        if listed > rule.k:
            raise KnnbatchError(f"{listed} neighbors cannot be listed when k is {rule.k}. List at most k.")
        queries, asked = self.index.questions(queries)
        count = len(queries)
        decisions = Decisions(*(np.empty(count, kind) for kind in (np.int32, np.float64, np.int64, np.bool_)))
        distances, rows = np.empty((count, listed)), np.empty((count, listed), np.int64)

        def decide(which: np.ndarray, found: Voters) -> tuple[np.ndarray, ...]:
            list_nearest(self.index.tree, distances, rows, which, found)
            return which, *_decide(self.tallies, which, found, rule, desk_for(self.tallies), decisions)

        runs = self.index.search(queries, rule.k, threads, decide)
        nothing = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
        order, sizes, labels, values = (np.concatenate(pieces) for pieces in zip(nothing, *runs, strict=True))
        if asked is not None:
            decisions = Decisions(*(column.take(asked) for column in decisions))
            distances, rows = distances.take(asked, 0), rows.take(asked, 0)
        asked = np.arange(count, dtype=np.int32) if asked is None else asked
        return Answers(decisions, _in_asked_order(order, sizes, labels, values, asked), distances, rows)

    def voters(self, query: np.ndarray, rule: Rule) -> Ballots:
        """Who votes on one query, (features,), with what share, and how the winner is settled."""
        tree, tallies = self.index.tree, self.tallies
        queries = self.index.metric.prepare(np.reshape(query, (1, -1)))
        (found,) = self.index.search(queries, rule.k, 1, lambda _, found: found, bundling=False)
        verdict = _hold(tallies, found, rule, desk_for(tallies))

        by_point = np.full(len(tree.starts), np.inf)
        by_point[found.points[: found.starts[1]]] = found.distances[: found.starts[1]]
        by_row = by_point[tree.point_of]
        rows = np.flatnonzero(by_row < np.inf)
        rows = rows[by_row[rows].argsort(kind="stable")]
        # The same vote once more, with each sample as a point and a label of its own, gives its share.
        each = np.arange(len(rows) + 1, dtype=np.uint32)
        sizes = tallies.sizes[tallies.labels[tallies.tally_of[rows]]]
        alone = Tallies(each, each, np.ones(len(rows), np.int32), sizes, each)
        desk = desk_for(alone)
        _hold(alone, Voters(np.array([0, len(rows)]), each, by_row[rows]), rule, desk)
        voting = desk.labels[: verdict.voter_count]
        rows, shares = rows[voting], desk.fractions[voting]
        return Ballots(rows, by_row[rows], shares, verdict.radius, GROUNDS[verdict.ground])

    def hear(
        self,
        queries: np.ndarray,
        labels: np.ndarray,
        rules: Sequence[Rule],
        threads: int = 1,
        leaving_out: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Hearings:
        """Vote on labeled queries under every rule. All rules share a query's search.

        `leaving_out` gives the group of each query and of each training sample, numbered from 0. A query's
        own group then has no say, just as if the electorate had been made without it. If fewer than k samples
        are left, they all vote; if none is, the winner is -1.
        """
        return hear(self.index, self.tallies, queries, labels, rules, threads, leaving_out)


@kernel
def _hold(tallies: Tallies, found: Voters, rule: Rule, desk: Desk) -> Verdict:
    return vote(tallies, found, 0, rule, desk)


@allocating_kernel
def _decide(
    tallies: Tallies, which: np.ndarray, found: Voters, rule: Rule, desk: Desk, decisions: Decisions
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill in the decisions. Returns each query's count of labels with votes, the labels, the fractions."""
    room = 0
    for point in found.points[: found.starts[len(which)]]:
        room += int(np.int64(tallies.starts[point + np.uint32(1)] - tallies.starts[point]))
    room = min(room, len(which) * len(tallies.sizes))
    sizes, labels, values = np.empty(len(which), np.int32), np.empty(room, np.int32), np.empty(room)
    end = _decide_into(tallies, which, found, rule, desk, decisions, Fractions(sizes, labels, values))
    return sizes, labels[:end].copy(), values[:end].copy()


@kernel
def _decide_into(
    tallies: Tallies,
    which: np.ndarray,
    found: Voters,
    rule: Rule,
    desk: Desk,
    out: Decisions,
    shares: Fractions,
) -> int:
    end = 0
    for at in range(len(which)):
        soon = which[min(at + 4, len(which) - 1)]
        prefetch(out.winners, soon)
        prefetch(out.fractions, soon)
        prefetch(out.voter_counts, soon)
        verdict, query = vote(tallies, found, at, rule, desk), np.uint64(which[at])
        out.winners[query], out.fractions[query] = verdict.winner, desk.fractions[verdict.winner]
        out.voter_counts[query], out.ties[query] = verdict.voter_count, verdict.ground > 0
        shares.starts[at] = verdict.label_count
        for label in desk.labels[: verdict.label_count]:
            shares.labels[end], shares.values[end] = label, desk.fractions[label]
            end += 1
    return end


@allocating_kernel
def _in_asked_order(
    order: np.ndarray, sizes: np.ndarray, labels: np.ndarray, values: np.ndarray, asked: np.ndarray
) -> Fractions:
    """Rearrange fractions from the order of the search to the order in which the queries were asked."""
    spans, end = np.empty((len(order), 2), np.int64), 0
    for at in range(len(order)):
        spans[np.uint32(order[at]), 0], spans[np.uint32(order[at]), 1] = end, sizes[at]
        end += sizes[at]
    starts = np.zeros(len(asked) + 1, np.int64)
    for at in range(len(asked)):
        starts[at + 1] = starts[at] + spans[np.uint32(asked[at]), 1]
    new_labels, new_values = np.empty(starts[-1] + 4, np.int32), np.empty(starts[-1] + 4)
    for at in range(len(asked)):
        soon = spans[np.uint32(asked[min(at + 16, len(asked) - 1)]), 0]
        prefetch(labels, soon)
        prefetch(values, soon)
        shift = spans[np.uint32(asked[at]), 0] - starts[at]
        # Copying in fours is quicker than stopping at each count. The next query overwrites the surplus.
        for four in range(starts[at], starts[at + 1], 4):
            for ahead in range(4):
                place, source = np.uint64(four + ahead), np.uint64(min(four + ahead + shift, end - 1))
                new_labels[place], new_values[place] = labels[source], values[source]
    return Fractions(starts, new_labels[: starts[-1]], new_values[: starts[-1]])

"""The vote: from the voters of a query to label fractions and a winner.

Let r be the distance of the k-th sample. Each sample nearer than r has one vote, and all samples at r share
the rest. Samples are counted in integers before anything is divided, so their order changes no bit.
"""

from typing import NamedTuple

import numpy as np

from knnbatch.search.compiled import allocating_kernel, step
from knnbatch.search.lanes import first_lane
from knnbatch.search.metrics import TOLERANCE
from knnbatch.search.tree import Tree
from knnbatch.search.walk import Voters

#: What can settle a vote, in the order in which it is tried.
GROUNDS = ("most votes", "nearest voter", "more training samples", "name")


class Tallies(NamedTuple):
    """How many samples of each label each point holds. Point j has the tallies starts[j]:starts[j + 1]."""

    starts: np.ndarray
    labels: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray  #: Samples per label.
    tally_of: np.ndarray  #: The tally that counts each sample.


class Rule(NamedTuple):
    k: int
    by_distance: bool = False
    balanced: bool = False


class Desk(NamedTuple):
    """Working memory for one vote. Afterwards it holds the labels with votes and their fractions."""

    labels: np.ndarray
    fractions: np.ndarray  #: By label, as are all that follow.
    nearest: np.ndarray
    at_edge: np.ndarray
    pending: np.ndarray  #: Samples at the distance `latest` whose votes are still to be added.
    latest: np.ndarray


class Verdict(NamedTuple):
    winner: int
    ground: int  #: Its place in GROUNDS. Any but the first means a tie.
    label_count: int  #: The labels with votes are desk.labels[:label_count], ascending.
    voter_count: int
    radius: float


def desk_for(tallies: Tallies) -> Desk:
    """A cleared desk."""
    size = len(tallies.sizes)
    at_edge, pending = np.zeros((2, size), np.int64)
    return Desk(
        np.zeros(size, np.uint32), np.zeros(size), np.full(size, np.inf), at_edge, pending, np.zeros(size)
    )


@allocating_kernel
def count_labels(tree: Tree, labels: np.ndarray, label_count: int) -> Tallies:
    """Tally the samples of a tree. `labels` (rows,) are numbers from 0, in the order of their names."""
    starts = np.zeros(len(tree.starts), np.uint32)
    their_labels, counts = np.empty(len(tree.members), np.uint32), np.empty(len(tree.members), np.int32)
    sizes, latest = np.zeros(label_count, np.int64), np.full(label_count, -1)
    tally_of = np.empty(len(labels), np.uint32)
    end = 0
    for point in range(len(starts) - 1):
        for row in tree.members[tree.starts[point] : tree.starts[point + 1]]:
            label = np.uint32(labels[np.uint32(row)])
            if latest[label] < starts[point]:
                latest[label], their_labels[end], counts[end] = end, label, 0
                end += 1
            counts[np.uint64(latest[label])] += 1
            if point < tree.point_count:
                tally_of[row] = latest[label]
                sizes[label] += 1
        starts[point + 1] = end
    return Tallies(starts, their_labels[:end].copy(), counts[:end].copy(), sizes, tally_of)


@step
def vote(tallies: Tallies, found: Voters, at: int, rule: Rule, desk: Desk) -> Verdict:
    """Hold the vote of query `at`. The search may have gone deeper than rule.k."""
    points = found.points[found.starts[at] : found.starts[at + 1]]
    distances = found.distances[found.starts[at] : found.starts[at + 1]]
    label_count = _count_hands(tallies, points, distances, rule, desk)
    if label_count:
        voter_count, radius = rule.k, distances[-1]
    else:
        radius, k = radius_of(tallies, found, at, rule)
        label_count, voter_count = _weigh(tallies, points, distances, radius, k, rule, desk)
    total = 0.0
    for label in desk.labels[:label_count]:
        total += desk.fractions[label]
    winner, ground = _winner(tallies, desk, label_count)
    for label in desk.labels[:label_count]:
        desk.fractions[label] /= total
        desk.nearest[label] = np.inf
    return Verdict(winner, ground, label_count, voter_count, radius)


@step
def _weigh(
    tallies: Tallies, points: np.ndarray, distances: np.ndarray, radius: float, k: int, rule: Rule, desk: Desk
) -> tuple[int, int]:
    """Put each label's votes on the desk. Returns the numbers of labels with votes, and of voters."""
    by_distance, slack = rule.by_distance and radius > 0, TOLERANCE * abs(radius)
    label_count = inside = at_edge = 0
    for voter in range(len(points)):
        distance, point = distances[voter], points[voter]
        if distance - radius > slack:
            if distance - radius > 3 * slack:  # Beyond even the last ties, which come in any order.
                break
            continue
        is_inside = radius - distance > slack
        for tally in range(tallies.starts[point], tallies.starts[point + np.uint32(1)]):
            label, count = tallies.labels[tally], tallies.counts[tally]
            if not count:
                continue
            if desk.nearest[label] == np.inf:
                _enter(desk, label_count, label, distance if is_inside else radius)
                label_count += 1
            if not is_inside:
                desk.at_edge[label] += count
                at_edge += count
                continue
            if by_distance and distance != desk.latest[label]:
                desk.fractions[label] += desk.pending[label] / desk.latest[label]
                desk.pending[label], desk.latest[label] = 0, distance
            desk.pending[label] += count
            inside += count

    for label in desk.labels[:label_count]:
        whole, shared = float(desk.pending[label]), float(desk.at_edge[label]) * (k - inside)
        if by_distance:
            whole, shared = desk.fractions[label] + whole / desk.latest[label], shared / radius
        desk.fractions[label] = whole * at_edge + shared
        if rule.balanced:
            desk.fractions[label] /= tallies.sizes[label]
    return label_count, inside + at_edge


@step
def _count_hands(tallies: Tallies, points: np.ndarray, distances: np.ndarray, rule: Rule, desk: Desk) -> int:
    """A shortcut past `_weigh`: k points of one sample each, with no weights, need only be counted.

    Returns the number of labels with votes, or 0 if the shortcut does not apply.
    """
    if rule.by_distance or rule.balanced or len(points) != rule.k or len(tallies.sizes) > 64:
        return 0
    is_plain, voted = True, np.uint64(0)
    for point in points:
        tally = tallies.starts[point]
        is_plain &= (tallies.starts[point + np.uint32(1)] - tally == 1) & (tallies.counts[tally] == 1)
        voted |= np.uint64(1) << tallies.labels[tally]
        desk.fractions[tallies.labels[tally]] = 0.0
    if not is_plain:
        return 0
    radius = distances[-1]
    for voter in range(len(points) - 1, -1, -1):
        label, distance = tallies.labels[tallies.starts[points[voter]]], distances[voter]
        desk.fractions[label] += 1.0
        desk.nearest[label] = distance if radius - distance > TOLERANCE * abs(radius) else radius
    label_count = 0
    while voted:
        desk.labels[np.uint64(label_count)] = first_lane(np.int64(voted))
        voted, label_count = voted & (voted - np.uint64(1)), label_count + 1
    return label_count


@step
def radius_of(tallies: Tallies, found: Voters, at: int, rule: Rule) -> tuple[float, int]:
    """The distance of the k-th sample, and k. Under distance weights, exact matches take all: it is then 0.

    Where leaving out has left fewer than k samples, k is their number.
    """
    count, radius = 0, 0.0
    for voter in range(np.uint64(found.starts[at]), np.uint64(found.starts[at + 1])):
        point = found.points[voter]
        for tally in range(tallies.starts[point], tallies.starts[point + np.uint32(1)]):
            count += tallies.counts[tally]
            radius = found.distances[voter] if tallies.counts[tally] else radius
        if count >= rule.k or (count and rule.by_distance and radius == 0):
            return radius, rule.k
    return radius, count


@step
def _enter(desk: Desk, place: int, label: int, distance: float) -> None:
    """Open a label's account, keeping the labels in ascending order."""
    while place and desk.labels[place - 1] > label:
        desk.labels[place] = desk.labels[place - 1]
        place -= 1
    desk.labels[place] = label
    desk.fractions[label], desk.at_edge[label], desk.pending[label] = 0.0, 0, 0
    desk.nearest[label] = desk.latest[label] = distance


@step
def _winner(tallies: Tallies, desk: Desk, label_count: int) -> tuple[int, int]:
    """The winner, or -1 without voters, and the first of GROUNDS that left it alone in the lead."""
    labels = desk.labels[:label_count]
    most, nearest, leaders, winner, ground = 0.0, np.inf, 0, -1, 1
    for label in labels:
        most = max(most, desk.fractions[label])
    enough = most * (1 - TOLERANCE)
    for label in labels:
        leads = desk.fractions[label] >= enough
        winner, leaders = label if leads else winner, leaders + leads
    if leaders <= 1:
        return winner, 0
    for label in labels:
        if desk.fractions[label] >= enough:
            nearest = min(nearest, desk.nearest[label])
    winner = -1
    for label in labels:
        if desk.fractions[label] >= enough and desk.nearest[label] <= nearest + TOLERANCE * abs(nearest):
            if winner < 0:
                winner = label
            elif tallies.sizes[label] > tallies.sizes[winner]:
                winner, ground = label, 2
            else:
                ground = 3 if tallies.sizes[label] == tallies.sizes[winner] else max(ground, 2)
    return winner, ground

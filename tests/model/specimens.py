"""Rows for the tests of the model's statistics."""

import csv
import gzip
from functools import cache
from pathlib import Path

import numpy as np

from knnbatch.model.rows import Rows

_COLUMNS = {
    "bream_smelt.csv": ("species", ["length", "weight"]),
    "InchLake2.csv": ("species", ["length", "weight"]),
    "noaa_survey.csv.gz": ("common_name", ["length_mm", "weight_g"]),
}


def rows_of(values, labels, groups=None):
    names, numbers = np.unique(labels, return_inverse=True)
    values = np.array(values, float).reshape(len(numbers), -1)
    return Rows(values, numbers, len(names), None if groups is None else np.asarray(groups))


@cache
def read(path):
    """The rows of a public data set, and the names of its features."""
    if path.stem == "pendigits":
        table = np.loadtxt(path, delimiter=",")
        return rows_of(table[:, :-1], table[:, -1]), [f"x{at}" for at in range(16)]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        header, *lines = csv.reader(file)
    label, features = _COLUMNS.get(path.name, (header[0], header[1:]))
    lines = [line for line in lines[:: 1 + len(lines) // 100_000] if "NA" not in line]
    columns = dict(zip(header, zip(*lines, strict=True), strict=True))
    return rows_of(np.array([columns[name] for name in features], float).T.copy(), columns[label]), features


def bream_and_smelt():
    return read(Path(__file__).parents[2] / "data" / "bream_smelt.csv")[0]


def simulated(count, features=2, labels=3, seed=0, group_size=None, apart=1.0):
    """Positive measurements on a grid, so that they tie. The labels are the same for every seed."""
    centers = np.random.default_rng(features).normal(3, 0.3 * apart, (labels, features))
    random = np.random.default_rng(seed)
    numbers = random.integers(labels, size=count)
    values = np.exp(centers[numbers] + random.normal(0, 0.2, (count, features))).round()
    return rows_of(values, numbers, group_size and random.integers(count // group_size, size=count))


def shuffled(rows, seed=1):
    """The rows in another order, and the number that each had before."""
    order = np.random.default_rng(seed).permutation(len(rows))
    groups = None if rows.groups is None else rows.groups[order]
    return Rows(rows.values[order], rows.labels[order], rows.label_count, groups), order

"""Drives the product as its users do."""

import csv
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np

from knnbatch import Workspace
from knnbatch.cli import run

ROOT = Path(__file__).parents[2]
FISH = ROOT / "data" / "bream_smelt.csv"
FISH_ROWS = list(csv.reader(FISH.read_text().splitlines()))[1:]
COMMAND = [sys.executable, "-m", "knnbatch"]


class Ran(NamedTuple):
    status: int
    out: str
    err: str


class User:
    """Someone with a folder of files, a workspace and the command line."""

    def __init__(self, folder):
        self.folder, self.root = folder, folder / "workspace"
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def workspace(self):
        return Workspace(self.root)

    def tries(self, *arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = run([*map(str, arguments), "-w", str(self.root)])
        return Ran(status, out.getvalue(), err.getvalue())

    def runs(self, *arguments):
        ran = self.tries(*arguments)
        assert ran.status == 0, ran
        return ran

    def is_refused(self, *arguments):
        """What the refusal says."""
        ran = self.tries(*arguments)
        assert ran.status == 1, ran
        return ran.err

    def json(self, *arguments):
        return json.loads(self.tries(*arguments, "--json").out)

    def rows(self, query):
        with self.workspace.connect() as views:
            return views.sql(query).fetchall()

    def column(self, query):
        return [value for (value,) in self.rows(query)]

    def value(self, query):
        (value,) = self.column(query)
        return value

    def saves(self, name, header, rows=()):
        """A CSV file. In a header, / ends a line."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            file.write(header.replace(" / ", "\n") + "\n")
            csv.writer(file, lineterminator="\n").writerows(rows)
        return path

    def drops(self, name, header, rows=()):
        """A file in the inbox."""
        return self.saves(f"workspace/inbox/{name}", header, rows)

    def sets(self, text):
        self.root.mkdir(exist_ok=True)
        with (self.root / "knnbatch.toml").open("a", encoding="utf-8") as file:
            file.write(f"\n{text}\n")

    def published(self):
        """Every published file, with its bytes."""
        return {path: path.read_bytes() for path in self.root.glob("[bmd]*/[0-9]*/*")}


def catch(count, seed, species=("Bream", "Perch", "Smelt")):
    """Simulated rows of id, species, length and weight."""
    rng = np.random.default_rng(seed)
    shapes = {"Bream": (32, 0.017), "Perch": (22, 0.011), "Smelt": (12, 0.0065), "Pike": (60, 0.006)}
    rows = []
    for number in range(count):
        name = species[number % len(species)]
        length = shapes[name][0] * rng.lognormal(0, 0.12)
        weight = shapes[name][1] * length**3 * rng.lognormal(0, 0.08)
        rows.append([f"S{seed}-{number}", name, round(length, 1), round(weight, 1)])
    return rows


def unlabeled(rows):
    return [[row[0], *row[2:]] for row in rows]


LABELED, UNLABELED = "fish_id,species,length,weight", "fish_id,length,weight"

"""Simulated workspaces, and a page taken apart."""

from html.parser import HTMLParser

import numpy as np
import pyarrow as pa

from knnbatch import Workspace


def simulated(rows, features=2, labels=("a", "b", "c"), seed=0, prefix="s"):
    """Overlapping clouds, one for each label."""
    names = [f"x{at}" for at in range(features)] if isinstance(features, int) else features
    random = np.random.default_rng(seed)
    numbers = np.arange(rows) % len(labels)
    centers = np.random.default_rng(9).uniform(18, 22, (len(labels), len(names)))
    values = centers[numbers] + random.normal(size=(rows, len(names)))
    columns = {"id": [f"{prefix}{at}" for at in range(rows)], "species": np.array(labels)[numbers]}
    return pa.table(columns | dict(zip(names, values.T, strict=True)))


def trained(folder, table, k=5, **options):
    workspace = Workspace(folder / "workspace")
    workspace.ingest(table, id="id", features=table.column_names[2:])
    workspace.train(k, **options)
    return workspace


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())
        self.ids = {attributes.get("id") for _, attributes in self.elements}

    @classmethod
    def of(cls, workspace):
        return cls(workspace.report().read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

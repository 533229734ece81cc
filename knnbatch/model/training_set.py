"""The current samples, collected for training."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from knnbatch.batches import ledger
from knnbatch.columns import stored_name
from knnbatch.errors import KnnbatchError
from knnbatch.model.rows import Rows
from knnbatch.model.version import arrays_of
from knnbatch.reading.names import match_name
from knnbatch.store.statements import quoted, statement
from knnbatch.store.writer import Store


@dataclass(frozen=True)
class TrainingSet:
    samples: pa.Table  #: As sql/models/samples.sql gives them.
    features: tuple[str, ...]
    labels: list[str]
    rows: Rows

    @classmethod
    def collect(cls, store: Store, version: int, group: str | None) -> "TrainingSet":
        features = ledger.features(store) or ()
        if not store.value("SELECT count(*) FROM training_samples"):
            raise KnnbatchError("There are no labeled samples to train on. Run `knnbatch ingest FILE` first.")
        names = quoted(*map(stored_name, features))
        query = statement("models/samples", version=str(version), features=names)
        samples = store.database.sql(query).to_arrow_table()
        labels = sorted(samples["label"].unique().to_pylist())
        groups = _groups(store, _group_column(store, group), names)
        return cls(
            samples, features, labels, Rows(*arrays_of(samples, features, labels), len(labels), groups)
        )

    @cached_property
    def fingerprint(self) -> str:
        """Of the labels and measurements alone, in whatever order and files they came."""
        ordered = self.rows.ordered
        return _digest(repr((self.features, self.labels)), ordered.labels.astype("<i4"), ordered.values + 0.0)

    def recipe(self, settings: str) -> str:
        """Equal for two trainings only if they would make the same version."""
        groups = np.empty(0) if self.rows.groups is None else self.rows.groups
        ids = self.samples["sample_id"].to_numpy()
        return _digest(self.fingerprint + settings, ids, self.rows.labels.astype("<i4"), groups)

    def describe(self, row: int) -> str:
        (sample,) = self.samples.slice(row, 1).to_pylist()
        return f"Sample {sample['sample_id']} ({sample['source_file']}, row {sample['source_row']})"


def _digest(text: str, *arrays: np.ndarray) -> str:
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _group_column(store: Store, group: str | None) -> str:
    if group is None:
        return "source_id"
    columns = store.database.sql("FROM training_samples").columns
    if found := match_name(stored_name(group), columns) or match_name(group, columns):
        return found
    if store.settings.id and match_name(group, [store.settings.id]):
        return "source_id"
    raise KnnbatchError(f"The samples have no column {group!r} to group by. They have: {', '.join(columns)}.")


def _groups(store: Store, column: str, features: str) -> np.ndarray | None:
    name = quoted(column)
    if not store.value(f"SELECT count({name}) > count(DISTINCT {name}) FROM training_samples"):
        return None
    numbers = store.database.sql(statement("models/groups", column=name, features=features))
    return numbers.to_arrow_table()["number"].to_numpy()

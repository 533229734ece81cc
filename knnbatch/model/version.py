"""A model version, as a folder of JSON and Parquet that holds all it needs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from knnbatch.columns import stored_name
from knnbatch.model.classifier import Classifier
from knnbatch.model.familiarity import Familiarity
from knnbatch.model.spec import Spec
from knnbatch.model.transform import Transform


@dataclass(frozen=True)
class Model:
    """Its samples ascend by id, so a listing by (distance, row) is one by (distance, sample_id)."""

    version: int
    features: Sequence[str]
    labels: Sequence[str]  #: Ascending.
    sample_ids: np.ndarray
    classifier: Classifier
    familiarity: Familiarity

    @classmethod
    def load(cls, folder: Path) -> "Model":
        fields = json.loads((folder / "model.json").read_bytes())
        features, labels = fields["features"], fields["labels"]
        with pa.OSFile(str(folder / "model_samples.parquet")) as file:
            samples = pq.ParquetFile(file).read(["sample_id", "label", *map(stored_name, features)])
        values, numbers = arrays_of(samples, features, labels)
        spec, transform = Spec(**fields["spec"]), Transform.from_json(fields["transform"])
        classifier = Classifier(values, numbers, len(labels), spec, transform)
        familiarity = Familiarity.from_json(fields["familiarity"], numbers)
        return cls(
            fields["version"], features, labels, samples["sample_id"].to_numpy(), classifier, familiarity
        )

    def save(self, folder: Path) -> None:
        """Write model.json. The samples are in model_samples.parquet beside it."""
        fields = {
            "version": self.version,
            "features": list(self.features),
            "labels": list(self.labels),
            "spec": asdict(self.classifier.spec),
            "transform": self.classifier.transform.to_json(),
            "familiarity": self.familiarity.to_json(),
        }
        (folder / "model.json").write_text(json.dumps(fields, indent=1), encoding="utf-8")

    def faults(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """The raw rows that have no distance under this model: a mask for each reason."""
        return self.classifier.spec.distance.faults(self.classifier.transform.apply(values))

    def unfamiliar(self, values: np.ndarray) -> np.ndarray:
        """A mask over raw rows. One that has no distance is unfamiliar too."""
        found = np.zeros(len(values), np.bool_)
        for rows in self.faults(values).values():
            found |= rows
        usable = values[~found]
        found[~found] = self.familiarity.unfamiliar(usable, self.classifier.answer(usable))
        return found


def arrays_of(
    samples: pa.Table, features: Sequence[str], labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The values, (samples, features), and the label numbers of a table of samples."""
    values = np.empty((len(samples), len(features)))
    for at, feature in enumerate(features):
        values[:, at] = samples[stored_name(feature)].to_numpy()
    return values, pc.index_in(samples["label"], pa.array(labels, pa.string())).to_numpy()

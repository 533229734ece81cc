"""The labeled samples that the report draws and puts to the vote: all of them, or a bounded draw."""

import json
import math
from dataclasses import dataclass, replace

import numpy as np

from knnbatch.audit.excerpt import RECENT_BATCHES, Excerpt, Record
from knnbatch.columns import stored_name
from knnbatch.model.classifier import Classifier
from knnbatch.model.familiarity import Familiarity
from knnbatch.model.trained import spec_of
from knnbatch.model.transform import Transform
from knnbatch.model.version import Model, arrays_of
from knnbatch.store.statements import quoted

#: A model with more samples, or more measurements in all, is stood in for by a draw of its samples.
_MOST_ROWS, _MOST_CELLS = 1_000_000, 4_000_000


@dataclass(frozen=True)
class Specimens:
    features: list[str]
    labels: list[str]  #: Ascending.
    values: np.ndarray  #: (samples, features), raw.
    numbers: np.ndarray  #: Of the labels.
    kin: np.ndarray  #: Equal for samples that share an id.
    is_whole: bool
    classifier: Classifier | None = None  #: The model's settings and scaling, with these samples as voters.
    familiarity: Familiarity | None = None  #: Its limits hold only for the whole model.

    def __len__(self) -> int:
        return len(self.numbers)

    @classmethod
    def of_model(cls, excerpt: Excerpt, record: Record) -> "Specimens":
        version = record["model_version"]
        folder, samples = excerpt.layout.folder("models", version), excerpt.files("model_samples", [version])
        drawn = cls._drawn(excerpt, samples, record["features"], record["sample_count"])
        if drawn.is_whole:
            model = Model.load(folder)
            return replace(drawn, classifier=model.classifier, familiarity=model.familiarity)
        transform = Transform.from_json(json.loads((folder / "model.json").read_bytes())["transform"])
        spec = replace(spec_of(record), k=min(record["k"], len(drawn)))
        classifier = Classifier(drawn.values, drawn.numbers, len(drawn.labels), spec, transform)
        return replace(drawn, classifier=classifier)

    @classmethod
    def untrained(cls, excerpt: Excerpt) -> "Specimens | None":
        """The samples of the recent labeled batches, if there are any."""
        entries = excerpt.column(
            "SELECT entry FROM batches WHERE kind = 'labeled' AND state = 'published' "
            f"ORDER BY entry DESC LIMIT {RECENT_BATCHES}"
        )
        excerpt.narrow("samples", entries)
        (count,) = excerpt.column("SELECT count(*) FROM training_samples")
        return cls._drawn(excerpt, "training_samples", excerpt.totals["features"], count) if count else None

    @classmethod
    def _drawn(cls, excerpt: Excerpt, samples: str, features: list[str], count: int) -> "Specimens":
        step = math.ceil(count / min(_MOST_ROWS, _MOST_CELLS / len(features)))
        query = excerpt.text(
            "samples", samples=samples, features=quoted(*map(stored_name, features)), step=step
        )
        table = excerpt.database.sql(query).to_arrow_table()
        labels = sorted(table["label"].unique().to_pylist())
        return cls(
            features, labels, *arrays_of(table, features, labels), table["sample_id"].to_numpy(), step == 1
        )

    def some(self, count: int) -> np.ndarray:
        """Up to `count` row numbers, in a shuffled order that is the same each time."""
        return np.random.default_rng(0).choice(len(self), min(count, len(self)), replace=False)

    def affordable(self, k: int) -> int:
        """About how many queries a fraction of a second pays for. A tree prunes little in many dimensions."""
        width = len(self.features)
        compared = min(len(self), (k + 20) * 2 ** min(width / 2, 30))
        return int(1e9 / (compared * (width + 8) + 100 * k))

"""The hold on labeled files in which known labels arrive with strange values."""

from collections.abc import Sequence

import numpy as np

from knnbatch.batches import strangeness
from knnbatch.model import registry
from knnbatch.model.familiarity import Familiarity
from knnbatch.model.rows import Rows
from knnbatch.model.spec import Spec
from knnbatch.model.version import Model
from knnbatch.store.writer import Store

#: Fewer distinct samples than this say too little about what is ordinary.
_FEWEST_SAMPLES = 10


def strange_values_hold(store: Store, features: Sequence[str], replaces: Sequence[int]) -> str | None:
    """Why the view `incoming` is held, if it is. A new label may look like anything."""
    others = f"(FROM training_samples WHERE NOT list_contains({list(replaces)}::BIGINT[], batch_id))"
    if replaces and not store.value(f"SELECT count(*) FROM {others}"):
        return None  # The file takes the place of all the samples, perhaps to mend their unit.
    live = registry.live(store)
    if live:
        model = Model.load(store.layout.folder("models", live["model_version"]))
    elif not (model := _stand_in(store, others, features)):  # type: ignore[assignment]
        return None
    sample = strangeness.sample_of(store, "incoming", features, "label")
    is_known = np.isin(sample.labels, model.labels)
    values, copies = sample.values[is_known], sample.copies[is_known]
    unfamiliar = copies[model.unfamiliar(values)].sum()
    if not strangeness.is_mostly(unfamiliar, copies.sum()):
        return None
    cause = strangeness.cause(model, values)
    # Before the first model, the first files may cover little. Only a mistake with a name then holds a file.
    return (
        strangeness.hold_message(unfamiliar / copies.sum(), "rows with known labels", cause)
        if live or cause
        else None
    )


def _stand_in(store: Store, samples: str, features: Sequence[str]) -> Model | None:
    """A quick model of the samples so far, for a workspace that has trained none."""
    sample = strangeness.sample_of(store, samples, features, "label", limit=5000)
    if len(sample.values) < _FEWEST_SAMPLES or Spec().distance.faults(sample.values):
        return None
    labels, numbers = np.unique(sample.labels, return_inverse=True)
    rows = Rows(sample.values, numbers, len(labels))
    classifier = rows.classifier(Spec(k=1))
    return Model(
        0, features, list(labels), np.arange(len(rows)), classifier, Familiarity.learn(classifier, rows)
    )

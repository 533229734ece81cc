"""The hold on labeled files in which known labels arrive with strange values."""

from collections.abc import Sequence

import numpy as np

from knnbatch.batches import strangeness
from knnbatch.model import registry
from knnbatch.model.familiarity import Familiarity
from knnbatch.model.rows import Rows, UnusableRow
from knnbatch.model.spec import Spec
from knnbatch.model.version import Model
from knnbatch.store.writer import Store

#: Fewer samples than this say too little about what is ordinary.
_FEWEST_SAMPLES = 10


def strange_values_hold(store: Store, features: Sequence[str], added_rows: str) -> str | None:
    """Why a file that adds these rows is held, if it is. A new label may look like anything."""
    live = registry.live(store)
    model = (
        Model.load(store.layout.folder("models", live["model_version"]))
        if live
        else _stand_in(store, features)
    )
    if not model:
        return None
    sample = strangeness.sample_of(store, added_rows, features, "label")
    values = sample.values[np.isin(sample.labels.astype(str), model.labels)]
    unfamiliar = model.unfamiliar(values)
    if not strangeness.is_mostly(unfamiliar.sum(), len(values)):
        return None
    cause = strangeness.cause(model, values)
    if not (live or cause):  # The first files may cover little, so only a mistake with a name holds a file.
        return None
    return strangeness.hold_message(unfamiliar.mean(), "new rows with known labels", cause)


def _stand_in(store: Store, features: Sequence[str]) -> Model | None:
    """A quick model of the samples so far, for a workspace that has trained none."""
    sample = strangeness.sample_of(store, "training_samples", features, "label")
    if len(sample.values) < _FEWEST_SAMPLES:
        return None
    labels, numbers = np.unique(sample.labels, return_inverse=True)
    rows = Rows(sample.values, numbers, len(labels))
    try:
        classifier = rows.classifier(Spec(k=1))
    except UnusableRow:  # `train` will name the sample.
        return None
    return Model(
        0, features, list(labels), np.arange(len(rows)), classifier, Familiarity.learn(classifier, rows)
    )

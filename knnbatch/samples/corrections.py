"""`relabel`: corrections of single samples. They are records; no sample is ever rewritten."""

from typing import Any

from knnbatch.errors import KnnbatchError
from knnbatch.reading.labels import unify
from knnbatch.store.statements import literal, statement
from knnbatch.store.writer import Store


def relabel(
    store: Store, sample_id: int | None, source_id: str | None, action: str, label: str | None, reason: str
) -> str:
    """Change, exclude or confirm one sample. Confirming an excluded sample brings it back."""
    if not reason.strip():
        raise KnnbatchError("A correction needs a reason. Give it with --reason.")
    sample = _sample(store, sample_id, source_id)
    new_label = {"exclude": None, "confirm": sample["label"]}.get(action, label and _spelled(store, label))
    if action == "change" and not new_label:
        raise KnnbatchError("The new label is blank.")
    row = {**sample, "action": action, "old_label": sample["label"], "new_label": new_label, "reason": reason}
    number = store.decide("corrections", [row])
    done = {"change": f"is now {new_label}", "exclude": "is excluded", "confirm": "is confirmed"}[action]
    name = f"sample {sample['sample_id']} ({sample['label']})"
    text = f"Correction {number}: {name} {done}, from the next model on."
    touched = store.value(f"SELECT count(*) FROM corrected_predictions WHERE correction_id = {number}")
    if touched:
        text += f" {touched:,} published predictions list it: see the view corrected_predictions."
    return text


def _spelled(store: Store, label: str) -> str:
    """The label as the workspace spells it."""
    known = [row["label"] for row in store.records("SELECT DISTINCT label FROM training_samples")]
    return unify({label.strip(): 1}, known, store.settings.labels)[0][label.strip()]


def _sample(store: Store, sample_id: int | None, source_id: str | None) -> dict[str, Any]:
    if source_id is None:
        name = f"sample_id {sample_id}"
        # An old prediction may name a sample that a re-sent file has since changed.
        first = f"SELECT first_sample_id FROM stored.samples WHERE sample_id = {literal(sample_id)}"
        where = f"samples.first_sample_id IN ({first})"
    else:
        name, where = f"id {source_id!r}", f"samples.source_id = {literal(source_id)}"
    found = store.records(statement("samples/correctable", condition=where))
    if not found:
        raise KnnbatchError(f"No current sample has the {name}. The view training_samples lists them.")
    if len(found) > 1:
        listed = ", ".join(
            f"{one['sample_id']} ({one['source_file']}, row {one['source_row']})" for one in found
        )
        raise KnnbatchError(f"Several samples have the {name}. Name one by its sample_id: {listed}.")
    return found[0]

"""The batch ledger. It only grows: each change to a batch is one more entry, published like data."""

from typing import Any

from knnbatch.errors import KnnbatchError
from knnbatch.store.schemas import now, write_rows
from knnbatch.store.statements import literal
from knnbatch.store.writer import Stage, Store

Batch = dict[str, Any]  #: A row of the view `batches`.


def batch(store: Store, batch_id: int) -> Batch:
    """The batch with this id."""
    for found in store.records(f"FROM batches WHERE batch_id = {int(batch_id)}"):
        return found
    raise KnnbatchError(f"There is no batch {batch_id}. The view batches lists them.")


def with_content(store: Store, kind: str, content_hash: str) -> list[Batch]:
    """Earlier deliveries of these bytes, latest first."""
    where = f"kind = {literal(kind)} AND content_hash = {literal(content_hash)}"
    return store.records(f"FROM batches WHERE {where} ORDER BY entry DESC")


def next_batch_id(store: Store) -> int:
    return store.value("SELECT coalesce(max(batch_id), 0) + 1 FROM stored.entries")


def features(store: Store) -> tuple[str, ...] | None:
    """The features of the workspace's samples, which the first published file fixed."""
    query = (
        "SELECT arg_min(features, entry) FROM stored.entries WHERE kind = 'labeled' AND state = 'published'"
    )
    return tuple(store.value(query) or ()) or None


def record(store: Store, stage: Stage, entry: Batch) -> None:
    """Publish the stage, with this entry in it."""
    number = store.next_number("batches")
    write_rows(stage.out, "entries", [{**entry, "entry": number, "recorded_at": now()}])
    store.publish(stage, "batches", number)


def dismiss(store: Store, batch_id: int) -> str:
    """Take a batch out of the current views. Its files stay, and what it replaced becomes current again."""
    found = batch(store, batch_id)
    name = f"Batch {batch_id} ({found['source_file']})"
    if found["state"] == "replaced":
        raise KnnbatchError(f"{name} is not current: batch {found['replaced_by']} has replaced it.")
    if found["state"] != "dismissed":
        with store.stage() as stage:
            record(store, stage, {**found, "state": "dismissed"})
    back = ", ".join(map(str, found["replaces"] or ())) if found["state"] == "published" else ""
    return f"{name} is dismissed." + (f" Batch {back} is current again." if back else "")

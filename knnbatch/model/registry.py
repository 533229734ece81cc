"""Which version is live: promotion, the check that guards it, and rollback."""

import logging
from typing import Any

from knnbatch.errors import KnnbatchError
from knnbatch.model.options import Options
from knnbatch.settings import overlaid
from knnbatch.store.statements import statement
from knnbatch.store.views import files_in, parquet
from knnbatch.store.writer import Store

log = logging.getLogger(__name__)

Version = dict[str, Any]  #: A row of the view `models`.

#: A candidate is clearly worse if it loses more accuracy than this, and more than two standard errors.
_LEAST_LOSS = 0.01


def live(store: Store) -> Version | None:
    return next(iter(store.records("FROM models WHERE is_live")), None)


def live_options(store: Store, configured: Options) -> Options:
    """The options that the live version was trained with, under those in the settings."""
    options = Options.model_validate_json((live(store) or {}).get("options", "{}"))
    return overlaid(options, **configured.model_dump(exclude_unset=True))


def version(store: Store, number: int | None) -> Version:
    return pick(store.records("FROM models"), number)


def pick(versions: list[Version], number: int | None) -> Version:
    """The version with this number, or else the live one."""
    for found in versions:
        if found["is_live"] if number is None else found["model_version"] == number:
            return found
    if not versions:
        raise KnnbatchError("There is no model yet. Run `knnbatch ingest FILE` and `knnbatch train` first.")
    if number is None:
        raise KnnbatchError(f"No model is live. Run `knnbatch promote {len(versions)}`, or give --model.")
    raise KnnbatchError(f"There is no model {number}: the versions run from 1 to {len(versions)}.")


def promote(store: Store, number: int, reason: str | None = None) -> str:
    """Make a version live. Promoting the live one says that it is to stay so."""
    version(store, number)
    _decide(store, "promote", number, reason)
    return f"Model {number} is live."


def rollback(store: Store, reason: str | None = None) -> str:
    """Undo the latest promotion that still stands."""
    standing: list[int] = []
    for period in store.records("SELECT action, model_version FROM promotions ORDER BY decision_id"):
        if period["action"] == "rollback":
            standing.pop()
        elif standing[-1:] != [period["model_version"]]:
            standing.append(period["model_version"])
    if len(standing) < 2:
        raise KnnbatchError("No version was live before this one, so there is nothing to roll back to.")
    _decide(store, "rollback", standing[-2], reason)
    return f"Model {standing[-2]} is live again. Model {standing[-1]} stays out until you promote it."


def offer(store: Store, candidate: Version, *, is_guarded: bool, is_balanced: bool) -> str | None:
    """Make a trained version live, or return why not. Unguarded, a clearly worse one gets only a warning."""
    number, current = candidate["model_version"], live(store)
    if candidate["is_live"]:
        return None
    advice = f"To use it all the same, run `knnbatch promote {number}`."
    for other in store.records("FROM models WHERE is_rolled_back"):
        if other["model_version"] == number:
            return f"It was rolled back. {advice}"
        is_newer_data = current and current["data_fingerprint"] != candidate["data_fingerprint"]
        if is_guarded and is_newer_data and other["data_fingerprint"] == candidate["data_fingerprint"]:
            return f"Model {other['model_version']}, trained on the same data, was rolled back. {advice}"
    loss = current and _loss(store, current["model_version"], number, is_balanced)
    if loss and is_guarded:
        if not candidate["declined_because"]:
            _decide(store, "decline", number, loss)
        return f"{loss} The view suspect_labels may show why. {advice}"
    if loss:
        log.warning("%s `knnbatch rollback` goes back.", loss)
    _decide(store, "train", number, None)
    return None


def _loss(store: Store, current: int, candidate: int, is_balanced: bool) -> str | None:
    reviews = {
        role: parquet(files_in(store.layout.folder("models", number), "reviews"))
        for role, number in (("live", current), ("candidate", candidate))
    }
    (found,) = store.records(statement("models/comparison", is_balanced=str(is_balanced), **reviews))
    count, before, after, error = found.values()
    if not count or before - after <= max(_LEAST_LOSS, 2 * error):
        return None
    return (
        f"Model {candidate} is clearly worse than model {current}: {after:.1%} against {before:.1%} on the "
        f"{count:,} samples they share."
    )


def _decide(store: Store, action: str, number: int, reason: str | None) -> None:
    previous = (live(store) or {}).get("model_version")
    row = {"model_version": number, "previous_version": previous, "action": action, "reason": reason}
    store.decide("promotions", [row])

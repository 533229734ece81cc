"""Files that come again: which earlier batches a new file extends, and which it mostly repeats."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from knnbatch.batches.profile import SKETCH_SIZE, Profile
from knnbatch.store.statements import literal, quoted, records, statement
from knnbatch.store.views import files_in, parquet
from knnbatch.store.writer import Store

#: On a coarse grid, unrelated files share rows. At worst 1/e of a file's points recur with the same count.
_MOST_CHANCE = 1 / math.e
#: The chance that two unrelated rows match, where nothing in the data suggests more. Ids make it rarer.
_LEAST_CHANCE, _LEAST_CHANCE_WITH_IDS = 1e-3, 1e-6
#: A file is taken for a repeat only if chance would give such an overlap less often than this.
_FALSE_ALARMS = 1e-4
#: These differ between any two deliveries of one row.
_NOT_COMPARED = {
    "batch_id",
    "source_file",
    "source_row",
    "sample_id",
    "first_sample_id",
    "entry",
    "scored_at",
}
_ANSWERS = {"model_version", "predicted_label", "vote_fraction", "vote_fractions", "neighbor_ids"}
_ANSWERS |= {"neighbor_distances", "voter_count", "is_tie", "is_unfamiliar"}


class Arrival(NamedTuple):
    """A file that has been read."""

    name: str
    kind: str
    profile: Profile
    has_ids: bool
    rows: str  #: SQL for its accepted rows.


class Kin(NamedTuple):
    extended: list[int]
    repeated: list[dict[str, Any]]  #: Each with batch_id, source_file and `share`.


def kin(store: Store, new: Arrival, ignoring: Collection[int]) -> Kin:
    """Compare a file with the current batches of its kind."""
    overlaps = _overlaps(store, new)
    all_equal, all_compared = (sum(old[name] for old in overlaps) for name in ("equal", "smaller"))
    copies = new.profile.copies
    floor = max(
        copies[copies > 1].sum() / copies.sum(), _LEAST_CHANCE_WITH_IDS if new.has_ids else _LEAST_CHANCE
    )
    found = Kin([], [])
    for old in (old for old in overlaps if old["batch_id"] not in ignoring):
        elsewhere = (all_equal - old["equal"]) / max(all_compared - old["smaller"], 1)
        chance = min(max(floor, old["repeated_share"], elsewhere), _MOST_CHANCE)
        share = old["equal"] / max(old["smaller"], 1)
        is_repeat = share > 0.5 and _surprise(share, chance) * old["smaller"] > math.log(
            len(overlaps) / _FALSE_ALARMS
        )
        if _is_extended(store, old, new, in_any_order=is_repeat):
            found.extended.append(old["batch_id"])
        elif is_repeat:
            found.repeated.append({**old, "share": share})
    return found


def _overlaps(store: Store, new: Arrival) -> list[dict[str, Any]]:
    hashes = new.profile.hashes
    ceiling = int(hashes[-1]) if len(hashes) == SKETCH_SIZE else 2**64 - 1
    store.database.register("sketch", pa.table({"hash": hashes, "copies": new.profile.copies}))
    query = statement("batches/overlaps", kind=literal(new.kind), ceiling=f"{ceiling}::UBIGINT")
    overlaps = records(store.database.execute(query))
    for old in overlaps:
        is_full = old["sketch_size"] == SKETCH_SIZE
        ours = int(np.searchsorted(hashes, np.uint64(old["last_hash"]), "right")) if is_full else len(hashes)
        old["smaller"] = min(old["compared"], ours)
    return overlaps


def _surprise(share: float, chance: float) -> float:
    """The Chernoff bound: n rows reach this share by chance at most once in exp(n * surprise) times."""
    rest = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0.0
    return share * math.log(share / chance) + rest


def _is_extended(store: Store, old: dict[str, Any], new: Arrival, in_any_order: bool) -> bool:
    """Whether the new file has the old one's name and all of its rows. The sketch can only rule that out."""
    if old["source_file"] != new.name or old["contained"] < old["compared"]:
        return False
    if old["rows_accepted"] > new.profile.accepted:
        return False
    table = "samples" if new.kind == "labeled" else "predictions"
    old_rows = parquet(files_in(store.layout.folder("batches", old["entry"]), table))
    ours, theirs = (
        {name.lower(): name for name in store.database.sql(f"FROM {rows}").columns}
        for rows in (new.rows, old_rows)
    )
    columns = [ours[name] for name in ours if name in theirs and name not in _NOT_COMPARED | _ANSWERS]
    compared = quoted(*columns, *([] if in_any_order else ["source_row"]))
    return not store.value(statement("batches/dropped_rows", columns=compared, old=old_rows, new=new.rows))

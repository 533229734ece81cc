"""The way of one file into the ledger: known already, or read, checked, and then published or held."""

import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from knnbatch.batches import ledger, resend
from knnbatch.batches.outcome import Outcome, Request
from knnbatch.batches.profile import Profile
from knnbatch.errors import KnnbatchError, PassingError
from knnbatch.monitor import Monitor
from knnbatch.reading.delivery import Delivery, open_delivery
from knnbatch.reading.settings import FileSettings
from knnbatch.reading.sources import Source, gather
from knnbatch.store.files import storage_faults
from knnbatch.store.writer import Stage, Store

log = logging.getLogger(__name__)

_OUTCOME_FIELDS = {field.name for field in fields(Outcome)}


class Intake:
    """`entry` grows into the file's ledger entry as the steps go by."""

    def __init__(self, store: Store, source: Source, kind: str, request: Request) -> None:
        self.store, self.source, self.request = store, source, request
        self.signature: tuple[Any, ...] | None = None
        self.entry: ledger.Batch = {"kind": kind, "source_file": source.name, "replaces": []}
        self.entry["inbox_path"] = request.inbox_path
        self.is_rescoring = False
        self._earlier: list[ledger.Batch] = []
        self._columns = ""

    def identify(self, model_version: int | None = None) -> Outcome | None:
        """Hash the file. If it needs no reading, because its bytes are known, say so."""
        self.signature = self.source.signature()
        self.entry |= {"content_hash": self.source.content_hash(), "model_version": model_version}
        self._earlier = ledger.with_content(self.store, self.entry["kind"], self.entry["content_hash"])
        return self.settled()

    def settled(self) -> Outcome | None:
        """The outcome of a file that was delivered before. Each sheet of a workbook is a delivery."""
        request, entry = self.request, self.entry
        entry["replaces"], self.is_rescoring = sorted(request.replaces), False
        for known in (batch for batch in self._earlier if batch["sheet"] == entry.get("sheet")):
            state, batch_id = known["state"], known["batch_id"]
            if state in ("held", "failed"):
                entry["batch_id"] = batch_id
            elif state == "published":
                is_updating = request.update and known["rows_conflicting"]
                if is_updating or not set(request.replaces) <= set(known["replaces"]):
                    entry["replaces"] = sorted({batch_id, *request.replaces} - set(known["replaces"]))
                elif request.rescore and known["model_version"] != entry["model_version"]:
                    entry |= {name: known[name] for name in ("batch_id", "source_file", "replaces")}
                    self.is_rescoring = True
                else:
                    return self._unchanged(known, f". To read it anew, add --replaces {batch_id}")
            elif state == "replaced" and not (request.replaces or request.append):
                return self._unchanged(known, f", which batch {known['replaced_by']} has replaced")
            elif state == "dismissed" and request.inbox_path:
                return self._unchanged(known, ", and dismissed")
            break
        return None

    def open(self, stage: Stage, settings: FileSettings, chunk_rows: int) -> Delivery:
        """Find the file's table and columns."""
        shutil.rmtree(scratch := stage.work / "input", ignore_errors=True)
        scratch.mkdir()
        delivery = open_delivery(
            self.source,
            settings.model_copy(update={"id": self.request.id or settings.id}),
            labeled=self.entry["kind"] == "labeled",
            scratch=scratch,
            chunk_rows=chunk_rows,
            overrides=self.request.reading,
            id_is_optional=not self.request.id,
        )
        mapping = delivery.mapping
        self.entry |= {"sheet": mapping.sheet, "features": mapping.features}
        roles = {"sheet": mapping.sheet, "label": mapping.label, "id": mapping.id}
        roles |= {"features": ", ".join(mapping.features), "carried along": ", ".join(mapping.carried)}
        self._columns = "; ".join(f"{role}: {names}" for role, names in roles.items() if names)
        return delivery

    def begin(self, notices: Sequence[str]) -> None:
        """The file is to be read: number it, and check what it is said to replace."""
        self.notify(notices)
        self.entry.setdefault("batch_id", ledger.next_batch_id(self.store))
        self.entry["entry"] = self.store.next_number("batches")
        for batch_id in () if self.is_rescoring else self.entry["replaces"]:
            old = ledger.batch(self.store, batch_id)
            if (old["kind"], old["state"]) != (self.entry["kind"], "published"):
                raise KnnbatchError(
                    f"it cannot replace batch {batch_id}, which is {old['kind']} and {old['state']}. "
                    f"Name a published, {self.entry['kind']} batch. Nothing was written."
                )

    def notify(self, notices: Sequence[str]) -> None:
        for notice in notices:
            log.warning(
                "%s", notice if notice.startswith(self.source.name) else f"{self.source.name}: {notice}"
            )

    def resend_hold(self, profile: Profile, has_ids: bool, rows: str) -> str | None:
        """Mark the batches that the file extends as replaced. Returns why it is held, if it is."""
        if self.request.append or self.is_rescoring:
            return None
        arrival = resend.Arrival(self.source.name, self.entry["kind"], profile, has_ids, rows)
        extended, repeated = resend.kin(self.store, arrival, self.entry["replaces"])
        self.entry["replaces"] = sorted([*self.entry["replaces"], *extended])
        if not repeated or self.request.update:
            return None
        which = " and ".join(
            f"batch {old['batch_id']} ({old['source_file']}, about {old['share']:.0%} alike)"
            for old in repeated
        )
        replacing = [*self.request.replaces, *(old["batch_id"] for old in repeated)]
        return (
            f"It mostly repeats {which}. Deliver it again with "
            f"{' '.join(f'--replaces {batch_id}' for batch_id in replacing)} if it is a newer copy, "
            "or with --append if these are other rows."
        )

    def conclude(self, stage: Stage, profile: Profile, hold: str | None, refused: int = 0) -> Outcome:
        """Publish the stage. `refused` rows passed the reader and were rejected afterwards."""
        accepted = profile.accepted - refused
        state = "failed" if not accepted else "held" if hold else "published"
        message = hold if accepted else "It has no usable row."
        if not profile.read or (self.is_rescoring and not accepted):
            raise KnnbatchError("it has no usable row. Nothing was written.")
        self.entry |= {"state": state, "message": message, "rows_read": profile.read}
        self.entry |= {"rows_accepted": accepted, "rows_rejected": profile.read - accepted}
        if state != "published":
            self.entry["replaces"] = []
            for path in stage.out.iterdir():
                if not path.name.startswith("rejects"):
                    path.unlink()
        if accepted:
            profile.publish_in(stage.out, self.entry["entry"], self.entry["features"])
        rejects = _first_rejects(stage.out, 20 if self.store.is_rehearsal else 5)
        self._record(stage)
        shown = {name: value for name, value in self.entry.items() if name in _OUTCOME_FIELDS}
        shown["replaces"] = () if self.is_rescoring else tuple(shown["replaces"])
        return Outcome(**shown, columns=self._columns, rejects=rejects, is_dry_run=self.store.is_rehearsal)

    def fail(self, error: KnnbatchError) -> Outcome:
        """A file that could not be read. No one watches the nightly run, so there it goes into the ledger."""
        if not self.request.inbox_path:
            return Outcome(self.source.name, "failed", str(error))
        self.entry.setdefault("batch_id", ledger.next_batch_id(self.store))
        self.entry |= {"state": "failed", "message": str(error), "replaces": [], "model_version": None}
        self.entry |= dict.fromkeys(("rows_read", "rows_accepted", "rows_rejected"), 0)
        with self.store.stage() as stage:
            self._record(stage)
        return Outcome(self.source.name, "failed", str(error), self.entry["batch_id"])

    def check_still(self) -> None:
        """Refuse a file that is no longer the one that was hashed."""
        try:
            is_still = self.signature is None or self.signature == self.source.signature()
        except KnnbatchError:
            is_still = False
        if not is_still:
            raise PassingError(
                f"{self.source.name} changed while it was read, so none of it was published. "
                "Run the same command again once it is complete."
            )

    def _record(self, stage: Stage) -> None:
        """A file that is held or fails again, for the same reason, needs no new entry."""
        self.check_still()
        same = ("batch_id", "state", "message", "rows_accepted", "model_version")
        if not any(all(old[name] == self.entry.get(name) for name in same) for old in self._earlier):
            ledger.record(self.store, stage, self.entry)

    def _unchanged(self, known: ledger.Batch, remark: str) -> Outcome:
        message = (
            f"nothing to do. It was delivered as batch {known['batch_id']} ({known['source_file']}){remark}."
        )
        return Outcome(self.source.name, "unchanged", message, known["batch_id"])


def take_in(
    store: Store,
    source: Source,
    kind: str,
    request: Request,
    monitor: Monitor,
    work: Callable[[Intake], Outcome],
) -> Outcome:
    """Do `work` on one file. Whatever goes wrong with it becomes its outcome, and stops no other file."""

    def attempt(stale: Source) -> Outcome:
        is_there = stale.path and stale.path.is_file()
        intake = Intake(store, gather(stale.path)[0] if is_there else stale, kind, request)
        with storage_faults():
            try:
                return work(intake)
            except PassingError:
                raise
            except KnnbatchError as error:
                intake.check_still()
                return intake.fail(error)

    try:
        verb = "ingest" if kind == "labeled" else "score"
        outcome = monitor.step(f"{verb} {source.name}", partial(attempt, source), repeatable=True)
    except PassingError as error:
        outcome = Outcome(source.name, "interrupted", str(error))
    monitor.result(outcome)
    return outcome


def _first_rejects(folder: Path, count: int) -> tuple[dict[str, Any], ...]:
    found: list[dict[str, Any]] = []
    for path in sorted(folder.glob("rejects*.parquet"))[:count]:
        with pa.OSFile(str(path)) as file:
            found += next(pq.ParquetFile(file).iter_batches(count)).to_pylist()
    return tuple(sorted(found, key=lambda reject: reject["source_row"])[:count])

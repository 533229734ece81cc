"""`status`: how a workspace stands, and what needs a person. It reads only, and never waits for a writer."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import duckdb
from filelock import FileLock

from knnbatch import settings
from knnbatch.model.trained import spec_of
from knnbatch.nightly import inbox
from knnbatch.nightly.journal import Journal
from knnbatch.store.layout import Layout
from knnbatch.store.statements import records, statement


@dataclass(frozen=True)
class Status:
    live_model: dict[str, Any] | None  #: model_version, settings, accuracy and live_from.
    last_run: datetime | None
    last_good_run: datetime | None
    waiting: list[str]  #: Paths under inbox/.
    held: list[dict[str, Any]]  #: Each with batch_id, kind, source_file and message.
    failed: list[dict[str, Any]]
    attention: list[str]  #: Everything that needs a person, in words.

    def __str__(self) -> str:
        live = self.live_model
        accuracy = f", accuracy {live['accuracy']:.1%}" if live and live["accuracy"] is not None else ""
        lines = [
            f"Live model: {live['model_version']} ({live['settings']}){accuracy}"
            if live
            else "Live model: none",
            f"Last good nightly run: {_when(self.last_good_run)}",
            f"Files: {len(self.waiting)} waiting, {len(self.held)} held, {len(self.failed)} failed",
            *(f"  waiting: {name}" for name in self.waiting[:20]),
            "Needs attention:" if self.attention else "Nothing needs attention.",
            *(f"  - {item}" for item in self.attention),
        ]
        return "\n".join(lines)


def status(layout: Layout, views: duckdb.DuckDBPyConnection) -> Status:
    journal, letters = Journal.load(layout), inbox.listing(layout)
    stuck = records(views.execute(statement("audit/stuck_batches")))
    models = records(views.execute(statement("audit/model_standing")))
    # Taking a file out of the inbox is one way to deal with it.
    present = {None, *(letter.name for letter in letters)}
    stuck = [batch for batch in stuck if batch["inbox_path"] in present]
    seen = {name: file.signature for name, file in journal.files.items()}
    waiting = [letter.name for letter in letters if seen.get(letter.name) != letter.signature]

    attention = [f"Batch {b['batch_id']} ({b['source_file']}) {b['state']}: {b['message']}" for b in stuck]
    attention += _run_troubles(layout, journal, bool(waiting))
    live = None
    for model in models:
        if model["is_live"]:
            live = {name: model[name] for name in ("model_version", "accuracy", "live_from")}
            live["settings"] = str(spec_of(model))
        else:
            attention.append(
                f"{model['declined_because']} Mend the labels, or `knnbatch promote` the one you want."
            )
    held, failed = ([batch for batch in stuck if batch["state"] == state] for state in ("held", "failed"))
    return Status(live, journal.started_at, journal.last_good_run, waiting, held, failed, attention)


def _run_troubles(layout: Layout, journal: Journal, files_wait: bool) -> list[str]:
    patience = timedelta(hours=settings.load(layout.settings).nightly.overdue_hours)
    if not journal.started_at:
        return []
    if not journal.finished_at and not _is_being_written(layout):
        return [f"The nightly run of {_when(journal.started_at)} did not finish. Run `knnbatch nightly`."]
    if files_wait and datetime.now(UTC) - journal.started_at > patience:
        return [f"Files wait, and the last nightly run was at {_when(journal.started_at)}. Is it scheduled?"]
    return [f"In the last nightly run: {fault}" for fault in journal.faults]


def _is_being_written(layout: Layout) -> bool:
    try:
        with FileLock(layout.lock, blocking=False):
            return False
    except OSError:  # Locked, or not ours to ask.
        return True


def _when(time: datetime | None) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M %Z") if time else "none"

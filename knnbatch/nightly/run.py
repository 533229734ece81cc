"""One night: ingest what is new, retrain if the samples changed, score what is new."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from knnbatch.audit.report import write_report
from knnbatch.batches.outcome import Outcome, Request
from knnbatch.errors import KnnbatchError
from knnbatch.model import registry
from knnbatch.model.trained import Trained
from knnbatch.model.training import train
from knnbatch.monitor import Monitor
from knnbatch.nightly import inbox
from knnbatch.nightly.journal import Journal, Seen
from knnbatch.reading.sources import Source
from knnbatch.samples.ingest import ingest
from knnbatch.scoring.score import Scorer
from knnbatch.store.files import storage_faults
from knnbatch.store.schemas import now
from knnbatch.store.statements import statement
from knnbatch.store.writer import Store


@dataclass
class Night:
    """What one run did."""

    outcomes: list[Outcome] = field(default_factory=list)
    trained: Trained | None = None
    waiting: list[str] = field(default_factory=list)  #: Files left for the next run.
    problems: list[str] = field(default_factory=list)  #: What came up tonight that needs a person.

    @property
    def is_ok(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        lines = [str(result) for result in (*self.outcomes, self.trained) if result]
        lines += [f"{name} waits for the next run." for name in self.waiting]
        lines = lines or ["Nothing new in the inbox."]
        return "\n".join([*lines, *(f"Needs attention: {problem}" for problem in self.problems)])


class NightlyRun:
    """It holds the writer's lock throughout, so no other run changes the model under it."""

    def __init__(self, store: Store, monitor: Monitor, dask_address: str | None = None) -> None:
        self._store, self._monitor, self._dask_address = store, monitor, dask_address
        self._journal, self._night = Journal.load(store.layout), Night()

    def run(self) -> Night:
        journal, night, layout = self._journal, self._night, self._store.layout
        journal.started_at, journal.finished_at, journal.faults = now(), None, []
        journal.save(layout)
        letters = self._monitor.step("list inbox", self._ready_letters)
        self._deliver("labeled", letters, partial(ingest, self._store, monitor=self._monitor))
        self._retrain()
        self._score(letters)
        night.problems += journal.faults
        journal.finished_at = now()
        journal.last_good_run = journal.last_good_run if night.problems else journal.finished_at
        journal.save(layout)
        self._monitor.step("report", self._report, repeatable=True)
        return night

    def _ready_letters(self) -> list[inbox.Letter]:
        letters, seen = inbox.listing(self._store.layout), self._journal.files
        self._journal.files = {
            letter.name: seen[letter.name]
            for letter in letters
            if letter.name in seen and seen[letter.name].signature == letter.signature
        }
        new = [letter for letter in letters if letter.name not in self._journal.files]
        unfinished = inbox.unfinished(new, self._store.settings.nightly.settle_seconds)
        self._night.waiting += sorted(unfinished)
        return [letter for letter in letters if letter.name not in unfinished]

    def _due(self, kind: str, letters: list[inbox.Letter]) -> list[inbox.Letter]:
        fine, seen = (None, self._circumstances()), self._journal.files
        return [
            letter
            for letter in letters
            if letter.kind == kind
            and (letter.name not in seen or seen[letter.name].refused_under not in fine)
        ]

    def _deliver(
        self, kind: str, letters: list[inbox.Letter], take: Callable[[Source, Request], Outcome]
    ) -> None:
        for letter in self._due(kind, letters):
            outcome = take(letter.source, Request(inbox_path=letter.name))
            is_news = letter.name not in self._journal.files
            if outcome.state == "interrupted":
                self._journal.faults.append(str(outcome))
            else:
                refused_under = None if outcome.is_ok else self._circumstances()
                self._journal.files[letter.name] = Seen(
                    signature=letter.signature, refused_under=refused_under
                )
                if is_news and not outcome.is_ok:
                    state = "is held" if outcome.state == "held" else "failed"
                    self._night.problems.append(f"{letter.name} {state}.")
            self._night.outcomes.append(outcome)

    def _retrain(self) -> None:
        store = self._store
        changes = store.records(statement("samples/changes"))[0].values()
        mark = _digest(*changes, store.settings.training.model_dump(exclude_unset=True))
        if mark == self._journal.trained_on or not store.value("SELECT count(*) FROM stored.samples"):
            return
        try:
            trained = train(store, registry.live_options(store, store.settings.training), self._monitor)
        except KnnbatchError as error:
            self._journal.faults.append(f"Training failed. {error}")
            return
        self._night.trained, self._journal.trained_on = trained, mark
        if trained.record["declined_because"]:
            self._night.problems.append(f"model {trained.model_version} did not go live.")

    def _score(self, letters: list[inbox.Letter]) -> None:
        store, due = self._store, self._due("unlabeled", letters)
        if due and registry.live(store):
            address = self._dask_address or store.settings.scoring.dask_address
            options = store.settings.scoring.model_copy(update={"dask_address": address})
            self._deliver("unlabeled", due, Scorer(store, None, options, self._monitor).score)
        elif due:
            self._night.waiting += [letter.name for letter in due]
            self._journal.faults.append(
                "No model is live to score with. Put labeled files in inbox/labeled/."
            )
        if not self._journal.faults:
            store.clear_staging()

    def _report(self) -> None:
        layout = self._store.layout
        with storage_faults(), self._store.spare_views() as views:
            write_report(layout, views, layout.report, layout.staging)

    def _circumstances(self) -> str:
        version = (registry.live(self._store) or {}).get("model_version")
        return _digest(version, self._store.settings.model_dump())


def _digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]

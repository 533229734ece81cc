"""`score`: one unlabeled file through a pinned model, into one published folder."""

import hashlib
import logging
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial

from knnbatch.batches import strangeness
from knnbatch.batches.intake import Intake, take_in
from knnbatch.batches.numbering import on_threads
from knnbatch.batches.outcome import Outcome, Request
from knnbatch.batches.profile import Profile
from knnbatch.model import registry
from knnbatch.model.version import Model
from knnbatch.monitor import Monitor
from knnbatch.reading.delivery import Delivery
from knnbatch.reading.sources import Source
from knnbatch.scoring.chunks import Job
from knnbatch.settings import Scoring
from knnbatch.store.files import write_atomically
from knnbatch.store.schemas import now
from knnbatch.store.views import files_in, parquet
from knnbatch.store.writer import Stage, Store
from knnbatch.threads import cores

log = logging.getLogger(__name__)

#: By default a chunk has at most this many rows, and this many measurements and listed neighbors in all.
_CHUNK_ROWS, _CHUNK_CELLS = 1 << 17, 1 << 21


class Scorer:
    """Scores files with the version that was live, or was asked for, when it was made."""

    def __init__(self, store: Store, version: int | None, options: Scoring, monitor: Monitor) -> None:
        self._store, self._options, self._monitor = store, options, monitor
        self._record = registry.version(store, version)
        self.version: int = self._record["model_version"]
        self._features = tuple(self._record["features"])
        self._listed = min(self._record["k"], options.max_listed_neighbors)
        fitting = max(1, _CHUNK_CELLS // (len(self._features) + self._listed))
        self._chunk_rows = options.chunk_rows or min(_CHUNK_ROWS, fitting)

    def score(self, source: Source, request: Request) -> Outcome:
        return take_in(self._store, source, "unlabeled", request, self._monitor, self._score)

    @cached_property
    def _model(self) -> Model:
        return Model.load(self._store.layout.folder("models", self.version))

    def _score(self, intake: Intake) -> Outcome:
        if outcome := intake.identify(self.version):
            return outcome
        settings, step = (
            self._store.settings.model_copy(update={"features": self._features}),
            self._monitor.step,
        )
        with (
            self._store.stage(self._resume_key(intake)) as stage,
            intake.open(stage, settings, self._chunk_rows) as delivery,
        ):
            if outcome := intake.settled():
                return outcome
            intake.begin(delivery.mapping.notices)
            profile = step("score chunks", lambda: self._score_parts(intake, delivery, stage))
            intake.entry["rows_unfamiliar"] = profile.unfamiliar
            hold = step("check", lambda: self._hold(intake, stage, profile, bool(delivery.mapping.id)))
            return step("publish", lambda: intake.conclude(stage, profile, hold))

    def _resume_key(self, intake: Intake) -> str:
        """Finished chunks are reused only where everything that went into them is the same."""
        store, request = self._store, intake.request
        reading = (
            store.settings.model_dump(exclude={"training", "scoring", "nightly"}),
            request.reading,
            request.id,
        )
        place = store.next_number("batches"), intake.entry, intake.signature
        return hashlib.sha256(repr((place, reading, self._chunk_rows, self._listed)).encode()).hexdigest()[
            :24
        ]

    def _score_parts(self, intake: Intake, delivery: Delivery, stage: Stage) -> Profile:
        if not (started := stage.work / "scored_at").exists():
            write_atomically(started, now().isoformat())
        entry, scored_at = intake.entry, datetime.fromisoformat(started.read_text())
        job = Job(stage, entry["entry"], entry["batch_id"], entry["source_file"], scored_at, self._listed)
        parts, name, width = delivery.parts, intake.source.name, len(self._features)
        if done := sum(1 for number in range(len(parts)) if job.finished(number)):
            log.warning("%s: reusing %d of %d chunks from an interrupted run.", name, done, len(parts))
        if self._options.dask_address:
            from knnbatch.scoring.cluster import on_cluster

            model = self._store.layout.folder("models", self.version), self._record["recipe"]
            return on_cluster(job, model, parts, width, self._options, self._monitor)
        job = replace(job, threads=max(1, cores() // max(len(parts), 1)))
        return on_threads(partial(job.score, self._model), parts, width, cores(), self._monitor, name)

    def _hold(self, intake: Intake, stage: Stage, profile: Profile, has_ids: bool) -> str | None:
        if not profile.accepted or intake.is_rescoring:
            return None
        rows = parquet(files_in(stage.out, "predictions"))
        holds = [intake.resend_hold(profile, has_ids, rows)]
        if strangeness.is_mostly(profile.unfamiliar, profile.accepted) and not intake.request.accept:
            cause = strangeness.cause(
                self._model, strangeness.sample_of(self._store, rows, self._features).values
            )
            holds.append(strangeness.hold_message(profile.unfamiliar / profile.accepted, "rows", cause))
        return " ".join(filter(None, holds)) or None

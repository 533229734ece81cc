"""Scoring one part of a file. Threads and Dask workers both call this."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from knnbatch.batches.numbering import RowsBefore, input_columns, numbered_rejects
from knnbatch.batches.profile import Profile
from knnbatch.model.version import Model
from knnbatch.reading.delivery import Part
from knnbatch.scoring.table import answer_columns, write_predictions
from knnbatch.store.files import move_synced
from knnbatch.store.schemas import write_table
from knnbatch.store.writer import Stage


@dataclass(frozen=True)
class Job:
    """What all the parts of one scoring share."""

    stage: Stage
    entry: int
    batch_id: int
    source_file: str
    scored_at: datetime
    listed: int  #: Neighbors per row.
    threads: int = 1  #: Per part.

    def finished(self, number: int) -> Profile | None:
        """The profile of a part whose files an earlier attempt has completed."""
        if not self._marker(number).exists():
            return None
        profile = Profile.load(self._marker(number))
        counts = {"predictions": profile.accepted, "rejects": profile.read - profile.accepted}
        return profile if all(self._file(name, number).exists() for name in counts if counts[name]) else None

    def score(self, model: Model, number: int, part: Part, rows_before: RowsBefore) -> Profile:
        """Write a part's predictions and rejects to the stage, and then its marker."""
        if profile := self.finished(number):
            rows_before(profile.read)
            return profile
        chunk = part.read()
        before = rows_before(chunk.rows_read)
        while faults := model.faults(chunk.values):
            reason, rows = faults.popitem()
            chunk = chunk.rejecting(rows, reason)
        columns, unfamiliar = np.ascontiguousarray(chunk.values.T), np.empty(0, np.bool_)
        if len(chunk.rows):
            answers = model.classifier.answer(chunk.values, self.listed, self.threads)
            unfamiliar = model.familiarity.unfamiliar(chunk.values, answers)
            shared = {name: getattr(self, name) for name in ("entry", "batch_id", "source_file", "scored_at")}
            own = input_columns(chunk, columns, model.features, before) | answer_columns(
                model, answers, unfamiliar
            )
            shared["model_version"] = model.version
            self._put(self._file("predictions", number), lambda path: write_predictions(path, shared, own))
        if len(chunk.rejects):
            rejects: pa.Table = numbered_rejects(chunk.rejects, before, self.entry)
            self._put(self._file("rejects", number), lambda path: write_table(path, rejects))
        profile = Profile.of(chunk, columns, int(np.count_nonzero(unfamiliar)))
        self._put(self._marker(number), profile.save)
        return profile

    def _put(self, target: Path, write: Callable[[Path], None]) -> None:
        """Each attempt has a draft of its own: Dask may run a task twice, and at the same time."""
        draft = self.stage.work / f"draft-{uuid4().hex}"
        try:
            write(draft)
            move_synced(draft, target)
        finally:
            draft.unlink(missing_ok=True)

    def _file(self, table: str, number: int) -> Path:
        return self.stage.out / f"{table}-{number:06d}.parquet"

    def _marker(self, number: int) -> Path:
        return self.stage.work / f"done-{number:06d}.npz"

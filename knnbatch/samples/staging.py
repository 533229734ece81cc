"""A labeled file's rows on their way in: staged as Parquet, and offered to SQL as the view `incoming`."""

from collections import Counter
from collections.abc import Sequence
from threading import Lock

import numpy as np
import pyarrow as pa

from knnbatch.batches.intake import Intake
from knnbatch.batches.numbering import RowsBefore, input_columns, numbered_rejects, on_threads
from knnbatch.batches.profile import Profile
from knnbatch.columns import stored_name
from knnbatch.errors import KnnbatchError
from knnbatch.monitor import Monitor
from knnbatch.reading.delivery import Delivery, Part
from knnbatch.reading.labels import unify
from knnbatch.store.schemas import write_table
from knnbatch.store.statements import quoted, statement
from knnbatch.store.views import files_in, parquet
from knnbatch.store.writer import Stage
from knnbatch.threads import cores

MAX_LABELS = 100_000


class Staging:
    def __init__(self, intake: Intake, delivery: Delivery, stage: Stage) -> None:
        self._intake, self._delivery, self._stage = intake, delivery, stage
        self._spellings: Counter[str] = Counter()
        self._rows_before: dict[int, int] = {}
        self._lock = Lock()

    def read(self, monitor: Monitor, keep_rows: bool) -> Profile:
        """Read every part. The rejects go straight to the folder that will be published."""
        features = self._delivery.mapping.features

        def read_part(number: int, part: Part, rows_before: RowsBefore) -> Profile:
            chunk = part.read()
            before = self._rows_before[number] = rows_before(chunk.rows_read)
            columns = np.ascontiguousarray(chunk.values.T)
            if len(chunk.rejects):
                rejects = numbered_rejects(chunk.rejects, before, self._intake.entry["entry"])
                write_table(self._stage.out / f"rejects-{number:06d}.parquet", rejects)
            if keep_rows and len(chunk.rows):
                table = pa.table({"label": chunk.labels, **input_columns(chunk, columns, features, before)})
                plain = {"compression": "none", "use_dictionary": ["label"], "write_statistics": False}
                write_table(self._stage.work / f"rows-{number:06d}.parquet", table, **plain)
            self._count(chunk.labels)
            return Profile.of(chunk, columns)

        return on_threads(
            read_part, self._delivery.parts, len(features), cores(), monitor, self._intake.source.name
        )

    def spellings(self) -> dict[str, str]:
        """The label for each spelling in the file."""
        store = self._intake.store
        known = [row["label"] for row in store.records("SELECT DISTINCT label FROM training_samples")]
        labels, notices = unify(dict(self._spellings), known, store.settings.labels)
        new = sorted(set(labels.values()) - set(known)) if known else []
        more = f" and {len(new) - 10:,} more" if len(new) > 10 else ""
        self._intake.notify([*notices, *([f"new labels: {', '.join(new[:10])}{more}."] if new else [])])
        return labels

    def offer(self, labels: dict[str, str], features: Sequence[str]) -> None:
        """Create `incoming`. A file of late labels takes its measurements from the predictions."""
        database, is_late = self._intake.store.database, not self._delivery.mapping.features
        database.register("spellings", pa.table({"spelling": list(labels), "label": list(labels.values())}))
        database.execute(statement("samples/workbench"))
        staged = parquet(files_in(self._stage.work, "rows"))
        database.execute(statement("samples/incoming", name="late" if is_late else "incoming", staged=staged))
        if is_late:
            if not self._intake.store.value("SELECT count(*) FROM predictions"):
                raise KnnbatchError(
                    f"it has none of the features ({', '.join(features)}), and there are no predictions to "
                    "take them from by id. Nothing was written."
                )
            database.execute(statement("samples/late_labels", features=quoted(*map(stored_name, features))))

    def reject_refusals(self) -> int:
        """Write the rows in `refusals` as rejects, reading them again as they came. Returns their number."""
        query = "SELECT source_row, reason FROM refusals ORDER BY source_row"
        refusals = self._intake.store.database.sql(query).to_arrow_table().combine_chunks()
        rows = refusals["source_row"].to_numpy()
        starts = [self._rows_before[number] for number in range(len(self._delivery.parts))]
        edges = [*np.searchsorted(rows, starts, "right"), len(rows)]
        for number, part in enumerate(self._delivery.parts):
            if (first := edges[number]) < (stop := edges[number + 1]):
                chunk, reasons = part.read(), refusals["reason"].chunk(0)[first:stop].cast(pa.string())
                refused = np.isin(chunk.rows, rows[first:stop] - starts[number])
                rejects = chunk.rejecting(refused, reasons, self._delivery.mapping.id).rejects
                rejects = numbered_rejects(rejects, starts[number], self._intake.entry["entry"])
                write_table(self._stage.out / f"rejects-{number:06d}.parquet", rejects)
        return len(rows)

    def _count(self, labels: pa.Array) -> None:
        counts = labels.value_counts()
        with self._lock:
            self._spellings.update(dict(zip(*(field.to_pylist() for field in counts.flatten()), strict=True)))
            if len(self._spellings) > MAX_LABELS:
                raise KnnbatchError(
                    f"column {self._delivery.mapping.label!r} has more than {MAX_LABELS:,} different labels, "
                    "the limit. Is it the label column? Name that with --label. Nothing was written."
                )

"""Who the incoming rows are: samples that are known by their id, or new copies of samples that leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from knnbatch.batches.ledger import Batch
from knnbatch.columns import stored_name
from knnbatch.store.statements import literal, quoted, statement
from knnbatch.store.writer import Store


@dataclass(frozen=True)
class Identities:
    """Works on the view `incoming` and the tables of sql/samples/workbench.sql."""

    store: Store
    entry: Batch
    features: Sequence[str]

    @property
    def added_rows(self) -> str:
        """SQL for the rows that are new. A season's file that comes again is judged by these alone."""
        return f"({self._statement('added_rows')})"

    def check_known_ids(self, update: bool) -> None:
        self.store.database.execute(self._statement("known_ids", is_update=str(update)))

    def trace(self) -> list[str]:
        """Link rows to the samples that they follow, so that corrections survive. Returns notices."""
        if not (self.entry["replaces"] or self.store.value("SELECT count(*) FROM retiring")):
            return []
        # From the surest match to the least sure. NULL ids are equal inside a struct, and only there.
        keys = [f"struct_pack(source_id, label, {self._names})", "source_id"]
        keys += [f"struct_pack(label, {self._names})", f"struct_pack({self._names})"]
        for key in keys:
            self.store.database.execute(
                self._statement("descents", key=key, is_unchanged=str(key == keys[0]))
            )
        return [
            f"sample {row['sample_id']} now comes as {row['offered_label']}, but correction "
            f"{row['correction_id']} keeps it {row['new_label']}."
            if row["offered_label"]
            else f"sample {row['sample_id']} is gone, so correction {row['correction_id']} lapses."
            for row in self.store.records(self._statement("strained_corrections"))
        ]

    def write(self, folder: Path) -> None:
        """The batch's samples, and those that it retires."""
        batch_id = str(self.entry["batch_id"])
        last_id = str(self.store.value("SELECT coalesce(max(sample_id), 0) FROM stored.samples"))
        name = literal(self.entry["source_file"])
        queries = {
            "samples": self._statement("numbered", last_id=last_id, batch_id=batch_id, source_file=name),
            "retirements": f"SELECT {batch_id}::BIGINT AS batch_id, sample_id FROM retiring",
        }
        for table, query in queries.items():
            self.store.database.execute(f"COPY ({query}) TO {literal(folder / f'{table}.parquet')}")

    @property
    def _names(self) -> str:
        return quoted(*map(stored_name, self.features))

    def _statement(self, name: str, **fragments: str) -> str:
        replaces = f"{[int(batch_id) for batch_id in self.entry['replaces']]}::BIGINT[]"
        return statement(f"samples/{name}", features=self._names, replaces=replaces, **fragments)

"""nightly.json: what the nightly run remembers. Losing it costs one pass of hashing, and nothing else."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from knnbatch.store.files import write_atomically
from knnbatch.store.layout import Layout


class Seen(BaseModel):
    """An inbox file that has been dealt with."""

    signature: tuple[int, ...]
    #: For a file that did not get in: the settings and model that kept it out. With others it is tried again.
    refused_under: str | None = None


class Journal(BaseModel):
    started_at: datetime | None = None
    finished_at: datetime | None = None  #: None while a run is on, or after it was killed.
    last_good_run: datetime | None = None
    faults: list[str] = Field(default_factory=list)  #: Of the last run, other than held and failed files.
    trained_on: str | None = None
    files: dict[str, Seen] = Field(default_factory=dict)

    @classmethod
    def load(cls, layout: Layout) -> Self:
        try:
            return cls.model_validate_json(layout.journal.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def save(self, layout: Layout) -> None:
        write_atomically(layout.journal, self.model_dump_json(exclude_defaults=True) + "\n")

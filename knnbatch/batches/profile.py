"""A digest of some rows: counts, feature summaries and a sketch. Those of chunks add up to a batch's."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from knnbatch.reading.chunk import Chunk
from knnbatch.search.points import hash_in_texts, hash_rows
from knnbatch.store.schemas import write_columns

#: A sketch holds this many of the least row hashes: the same sample of rows in any file that has them.
SKETCH_SIZE = 2048


class Profile(NamedTuple):
    read: int
    accepted: int
    unfamiliar: int
    mean: np.ndarray  #: By feature, as are the next three.
    squares: np.ndarray  #: Of the deviations from the mean.
    low: np.ndarray
    high: np.ndarray
    hashes: np.ndarray  #: Of (id, measurements), ascending.
    copies: np.ndarray  #: The rows with each hash.

    @classmethod
    def empty(cls, features: int, read: int = 0) -> "Profile":
        zeros, nothing = np.zeros(features), np.empty(0, np.int64)
        return cls(read, 0, 0, zeros, zeros, zeros + np.inf, zeros - np.inf, nothing.view(np.uint64), nothing)

    @classmethod
    def of(cls, chunk: Chunk, columns: np.ndarray, unfamiliar: int = 0) -> "Profile":
        """`columns` are the chunk's values as (features, rows)."""
        rows = len(chunk.rows)
        if not rows:
            return cls.empty(len(columns), chunk.rows_read)
        with np.errstate(all="ignore"):
            spread = columns.mean(1), columns.var(1) * rows, columns.min(1), columns.max(1)
        return cls(chunk.rows_read, rows, unfamiliar, *spread, *_least(_row_hashes(chunk)))

    @classmethod
    def load(cls, path: Path) -> "Profile":
        with np.load(path) as saved:
            return cls._make(saved[name] if saved[name].ndim else int(saved[name]) for name in cls._fields)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **self._asdict())

    def plus(self, other: "Profile") -> "Profile":
        rows = self.accepted + other.accepted
        share, shift = other.accepted / max(rows, 1), other.mean - self.mean
        hashes, places = np.unique(np.concatenate([self.hashes, other.hashes]), return_inverse=True)
        copies = np.bincount(places, np.concatenate([self.copies, other.copies])).astype(np.int64)
        with np.errstate(all="ignore"):
            return Profile(
                self.read + other.read,
                rows,
                self.unfamiliar + other.unfamiliar,
                self.mean + shift * share,
                self.squares + other.squares + shift**2 * self.accepted * share,
                np.minimum(self.low, other.low),
                np.maximum(self.high, other.high),
                hashes[:SKETCH_SIZE],
                copies[:SKETCH_SIZE],
            )

    def publish_in(self, folder: Path, entry: int, features: Sequence[str]) -> None:
        """Write the sketch and the summaries."""
        write_columns(folder, "sketches", entry=entry, hash=self.hashes, copies=self.copies)
        spread = {"mean": self.mean, "stddev": np.sqrt(self.squares / self.accepted)}
        write_columns(
            folder, "summaries", entry=entry, feature=features, **spread, min=self.low, max=self.high
        )


def _row_hashes(chunk: Chunk) -> np.ndarray:
    """Labels are left out, so that a file whose labels were corrected is still known again."""
    hashes = np.empty(len(chunk.rows), np.uint64)
    hash_rows(chunk.values, hashes)
    if chunk.ids is not None:
        ids = chunk.ids.cast(pa.large_string()).fill_null("")
        _, offsets, letters = ids.buffers()
        offsets = np.frombuffer(offsets, np.int64, len(ids) + 1, 8 * ids.offset)
        hash_in_texts(offsets.copy(), np.frombuffer(letters or b"", np.uint8).copy(), hashes)
    return hashes


def _least(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hashes spread evenly, so a low ceiling nearly always leaves enough of them, and few to sort."""
    ceiling, top = 2**65 * SKETCH_SIZE // len(hashes), 2**64 - 1
    while True:
        least, copies = np.unique(hashes[hashes <= np.uint64(min(ceiling, top))], return_counts=True)
        if len(least) >= SKETCH_SIZE or ceiling >= top:
            return least[:SKETCH_SIZE], copies[:SKETCH_SIZE]
        ceiling *= 4

"""Where things are in a workspace."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from knnbatch.errors import KnnbatchError

FORMAT = 1

#: Each shelf holds numbered folders, which are published whole and never change. Each folder holds Parquet
#: files of some of these tables. Folder 0 has them all, empty, because DuckDB refuses a glob with no match.
SHELVES = {
    "batches": ("entries", "samples", "retirements", "predictions", "rejects", "sketches", "summaries"),
    "models": ("models", "model_samples", "scaling_stats", "trials", "label_metrics", "confusion", "reviews"),
    "decisions": ("promotions", "corrections"),
}


@dataclass(frozen=True)
class Layout:
    """The paths under an absolute `root`."""

    root: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str] | None) -> "Layout":
        """The given workspace, else the one in KNNBATCH_WORKSPACE, else ./workspace."""
        root = Path(path or os.environ.get("KNNBATCH_WORKSPACE") or "workspace").expanduser().resolve()
        if root.exists() and not root.is_dir():
            raise KnnbatchError(f"{root} is a file, but a workspace is a folder.")
        return cls(root)

    @property
    def settings(self) -> Path:
        return self.root / "knnbatch.toml"

    @property
    def format(self) -> Path:
        return self.root / "format.json"

    @property
    def views(self) -> Path:
        return self.root / "views.sql"

    @property
    def database(self) -> Path:
        return self.root / "private.duckdb"

    @property
    def lock(self) -> Path:
        return self.root / ".lock"

    @property
    def staging(self) -> Path:
        return self.root / ".staging"

    @property
    def journal(self) -> Path:
        return self.root / "nightly.json"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    def inbox(self, kind: str) -> Path:
        return self.root / "inbox" / kind

    def folder(self, shelf: str, number: int) -> Path:
        return self.root / shelf / f"{number:06d}"

    def numbers(self, shelf: str) -> list[int]:
        """The folders published on a shelf, ascending."""
        return sorted(int(name) for name in os.listdir(self.root / shelf) if name.isdecimal())  # noqa: PTH208

    def exists(self) -> bool:
        """Whether this is a workspace yet. One of a newer format is refused."""
        if not self.format.exists():
            return False
        try:
            found = int(json.loads(self.format.read_bytes())["format"])
        except (ValueError, KeyError, TypeError):
            raise KnnbatchError(f'{self.format} is damaged: expected {{"format": {FORMAT}}}.') from None
        if found > FORMAT:
            raise KnnbatchError(
                f"{self.root} has workspace format {found}, but this knnbatch reads up to format {FORMAT}. "
                "Nothing was changed. Upgrade knnbatch."
            )
        return True

"""The Python interface. The command line and the flows call nothing else.

Each method imports what it needs, so that a quick command does not wait for the search or for matplotlib.
"""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from knnbatch.errors import DeliveryError, KnnbatchError
from knnbatch.monitor import Monitor
from knnbatch.store.files import storage_faults
from knnbatch.store.layout import Layout
from knnbatch.store.skeleton import read_only

if TYPE_CHECKING:
    from knnbatch.audit.subject import Typed
    from knnbatch.batches.outcome import Outcome
    from knnbatch.model.trained import Trained
    from knnbatch.nightly.run import Night
    from knnbatch.nightly.status import Status
    from knnbatch.reading.sources import Source
    from knnbatch.store.writer import Store

log = logging.getLogger(__name__)


class Workspace:
    """A folder of samples, models and predictions: `path`, else KNNBATCH_WORKSPACE, else ./workspace.

    A refusal is a `KnnbatchError`. Notices go to the logger "knnbatch".
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, monitor: Monitor | None = None) -> None:
        self.layout, self._monitor = Layout.at(path), monitor or Monitor()

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    @property
    def path(self) -> Path:
        return self.layout.root

    def create(self) -> None:
        """Make the empty workspace and its inbox. The first `ingest` or `nightly` does that too."""
        from knnbatch.store.writer import writing

        with writing(self.layout):
            log.debug("%s is ready.", self.path)

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection that holds the views. It blocks no writer, and sees each batch as it lands."""
        with storage_faults():
            if not self.layout.exists():
                log.warning("There is no workspace at %s yet, so the views are empty.", self.path)
            return read_only(self.layout)

    def ingest(self, *inputs: Any, dry_run: bool = False, **options: Any) -> "list[Outcome]":
        """Load labeled rows from files, folders, globs, Arrow tables or DataFrames.

        The options are the command's: label, id, features, replaces, append, update, accept, and encoding,
        separator, decimal, sheet, columns. If a file is held or fails, the others still go in, and then a
        `DeliveryError` holds every outcome.
        """
        from knnbatch.batches.outcome import Request
        from knnbatch.samples.ingest import ingest
        from knnbatch.store.writer import rehearsing, writing

        request, sources = Request.of(**options), _sources(inputs)
        with (rehearsing if dry_run else writing)(self.layout) as store:
            return _all(sources, lambda source: ingest(store, source, request, self._monitor))

    def train(self, k: int | str | None = None, *, promote: bool = True, **options: Any) -> "Trained":
        """Fit, evaluate and version a model, and make it live.

        The options are metric, p, scaler, log, weights, balanced, target, group and seed. Without k, those
        that are given neither here nor in the settings are tuned.
        """
        from knnbatch.model.training import train
        from knnbatch.settings import overlaid

        with self._writing() as store:
            return train(
                store, overlaid(store.settings.training, k=k, **options), self._monitor, promote=promote
            )

    def score(
        self,
        *inputs: Any,
        model: int | None = None,
        chunk_rows: int | None = None,
        dask_address: str | None = None,
        **options: Any,
    ) -> "list[Outcome]":
        """Score unlabeled rows and publish the predictions. Inputs, options and errors are as in `ingest`.

        Naming a `model` also scores again a file that another version has scored.
        """
        from knnbatch.batches.outcome import Request
        from knnbatch.scoring.score import Scorer
        from knnbatch.settings import overlaid

        request, sources = Request.of(rescore=model is not None, **options), _sources(inputs)
        with self._writing() as store:
            scoring = overlaid(store.settings.scoring, chunk_rows=chunk_rows, dask_address=dask_address)
            scorer = Scorer(store, model, scoring, self._monitor)
            outcomes = _all(sources, lambda source: scorer.score(source, request))
            store.clear_staging()
            return outcomes

    def nightly(self, dask_address: str | None = None) -> "Night":
        """Ingest, retrain and score from the inbox, and write the report. Look at the result's `problems`."""
        from knnbatch.nightly.run import NightlyRun
        from knnbatch.store.writer import writing

        with writing(self.layout) as store:
            return NightlyRun(store, self._monitor, dask_address).run()

    def status(self) -> "Status":
        """The live model, the last good run, and what needs a person."""
        from knnbatch.nightly.status import status

        with self._reading() as views:
            return status(self.layout, views)

    def promote(self, version: int, reason: str | None = None) -> str:
        """Make a version live."""
        from knnbatch.model.registry import promote

        with self._writing() as store:
            return promote(store, version, reason)

    def rollback(self, reason: str | None = None) -> str:
        """Go back to the version that was live before."""
        from knnbatch.model.registry import rollback

        with self._writing() as store:
            return rollback(store, reason)

    def dismiss(self, batch_id: int) -> str:
        """Take a batch out of the current views, or give up on one that is held or has failed."""
        from knnbatch.batches.ledger import dismiss

        with self._writing() as store:
            return dismiss(store, batch_id)

    def relabel(
        self,
        sample_id: int | None = None,
        label: str | None = None,
        *,
        reason: str,
        source_id: str | None = None,
        exclude: bool = False,
        confirm: bool = False,
    ) -> str:
        """Give a sample another label, or exclude it, or confirm it. The next model has the correction."""
        from knnbatch.samples.corrections import relabel

        actions = {"change": label is not None, "exclude": exclude, "confirm": confirm}
        if sum(actions.values()) != 1 or (sample_id is None) == (source_id is None):
            raise KnnbatchError(
                "Name one sample, by sample_id or --id, and one of --label, --exclude, --confirm."
            )
        with self._writing() as store:
            return relabel(store, sample_id, source_id, max(actions, key=actions.__getitem__), label, reason)

    def explain(
        self,
        source_id: str | None = None,
        *,
        file: str | None = None,
        row: int | None = None,
        batch: int | None = None,
        values: "Typed | None" = None,
        model: int | None = None,
        limit: int = 100,
    ) -> dict[str, Any]:
        """Why a scored row, or a set of measurements, gets its label. It names up to `limit` voters."""
        from knnbatch.audit.explain import explain

        place = {"source_id": source_id, "source_file": file, "source_row": row, "batch_id": batch}
        with self._reading() as views:
            return explain(self.layout, views, values, model, max(limit, 0), **place)

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the report as one HTML file, by default report.html in the workspace."""
        from knnbatch.audit.report import write_report

        with self._reading() as views:
            return write_report(self.layout, views, Path(path or self.layout.report))

    def _existing(self) -> Layout:
        if not self.layout.exists():
            raise KnnbatchError(
                f"There is no workspace at {self.path}, so no samples and no model yet. Start with "
                "`knnbatch ingest FILE` and `knnbatch train`, or name the workspace with --workspace."
            )
        return self.layout

    @contextmanager
    def _reading(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with storage_faults(), read_only(self._existing()) as views:
            yield views

    @contextmanager
    def _writing(self) -> "Iterator[Store]":
        from knnbatch.store.writer import writing

        with writing(self._existing()) as store:
            yield store


def _sources(inputs: Sequence[Any]) -> "list[Source]":
    from knnbatch.reading.sources import gather

    if not (sources := gather(inputs)):
        raise KnnbatchError("Name at least one file.")
    return sources


def _all(sources: "list[Source]", take: "Callable[[Source], Outcome]") -> "list[Outcome]":
    outcomes = [take(source) for source in sources]
    if not all(outcome.is_ok for outcome in outcomes):
        raise DeliveryError(outcomes)
    return outcomes

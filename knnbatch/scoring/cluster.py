"""Scoring on a Dask cluster. Workers read their own parts and write their own chunks."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from threading import Lock
from typing import Any

from knnbatch.batches.profile import Profile
from knnbatch.errors import KnnbatchError, PassingError
from knnbatch.model.version import Model
from knnbatch.monitor import Monitor
from knnbatch.reading.delivery import Part
from knnbatch.scoring.chunks import Job
from knnbatch.settings import Scoring

ModelKey = tuple[Path, str]  #: A version's folder, and its recipe in case another workspace takes that place.

_loading = Lock()


def on_cluster(
    job: Job, model: ModelKey, parts: Sequence[Part], features: int, options: Scoring, monitor: Monitor
) -> Profile:
    """Score every part, and add up the profiles."""
    total = Profile.empty(features)
    with (
        _connected(options) as client,
        monitor.progress(job.source_file, sum(p.weight for p in parts)) as advance,
    ):
        counts = _results(client, client.map(_count, parts, job=job, pure=False), options)
        starts = [0, *accumulate(counts)][:-1]
        futures = client.map(_score, range(len(parts)), parts, starts, job=job, model=model, pure=False)
        for part, profile in zip(parts, _results(client, futures, options), strict=True):
            total = total.plus(profile)
            advance(part.weight)
    return total


def _count(part: Part, job: Job) -> int:
    if not job.stage.work.is_dir():
        raise KnnbatchError(
            f"a Dask worker cannot see {job.stage.work}. Workers need the workspace and the input under the "
            "same paths as here. Nothing was published."
        )
    return part.count()


def _score(number: int, part: Part, rows_before: int, job: Job, model: ModelKey) -> Profile:
    with _loading:
        loaded = _model(*model)
    return job.score(loaded, number, part, lambda _: rows_before)


@lru_cache(maxsize=1)
def _model(folder: Path, recipe: str) -> Model:
    return Model.load(folder)


@contextmanager
def _connected(options: Scoring) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise KnnbatchError("--dask-address needs Dask. Install knnbatch with its extra, [dask].") from None
    address, seconds = options.dask_address, options.dask_timeout_seconds
    try:
        client = distributed.Client(address, timeout=seconds, set_as_default=False)
    except ValueError as error:
        raise KnnbatchError(
            f"{address!r} is no Dask address, such as tcp://127.0.0.1:8786: {error}."
        ) from None
    except (OSError, RuntimeError):
        raise PassingError(
            f"No Dask scheduler answered at {address} within {seconds:g} s. Nothing was published. Start one "
            "with `dask scheduler`, or score without --dask-address."
        ) from None
    lost = distributed.KilledWorker, distributed.CancelledError, distributed.comm.CommClosedError
    try:
        yield client
    except lost as error:
        raise PassingError(
            f"The Dask cluster at {address} lost the job: {error} Nothing was published. Run the same "
            "command again: finished chunks are reused."
        ) from None
    finally:
        with suppress(OSError):
            client.close(timeout=seconds)


def _results(client: Any, futures: list[Any], options: Scoring) -> Iterator[Any]:
    """Each result in turn. Dask would wait for ever on a cluster that has no workers left."""
    last_staffed = time.monotonic()
    for future in futures:
        while True:
            try:
                result = future.result(timeout=1)
                break
            except TimeoutError:
                if client.status == "running" and client.nthreads():
                    last_staffed = time.monotonic()
            if time.monotonic() - last_staffed > options.dask_timeout_seconds:
                raise PassingError(
                    f"The Dask cluster at {options.dask_address} has had no workers for "
                    f"{options.dask_timeout_seconds:g} s. Nothing was published. Start one with "
                    f"`dask worker {options.dask_address}`, and run the same command again."
                )
        last_staffed = time.monotonic()
        future.release()
        yield result

"""The commands that start Prefect: `demo`, `nightly` and `serve`."""

import asyncio
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any

from prefect import Flow
from prefect.exceptions import TerminationSignal
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from knnbatch import settings
from knnbatch.errors import KnnbatchError
from knnbatch.flows import pipeline
from knnbatch.flows.server import api
from knnbatch.workspace import Workspace

Say = Callable[[str], None]


def demo(place: Workspace, say: Say) -> None:
    """Ingest, train and score the bundled fish. They must not get among someone's real samples."""
    if place.layout.exists():
        with place.connect() as views:
            if views.sql(
                "FROM batches WHERE kind = 'labeled' AND source_file <> 'bream_smelt.csv'"
            ).fetchall():
                raise KnnbatchError(
                    f"{place.path} holds samples of its own, and the demo would add its fish to them. "
                    "Nothing was written. Give it another folder with --workspace."
                )
    data = files("knnbatch.data")
    with _runs(place, say) as run:
        run(pipeline.ingest, files=str(data / "bream_smelt.csv"), id="fish_id")
        run(pipeline.train, k=5)
        run(pipeline.score, files=str(data / "new_catch.csv"))


def nightly(place: Workspace, dask_address: str | None, say: Say) -> None:
    settings.load(place.layout.settings)  # A wrong setting is better told before Prefect starts.
    with _runs(place, say) as run:
        run(pipeline.nightly, dask_address=dask_address)


def serve(place: Workspace, port: int, say: Say) -> None:
    """Serve the deployments until stopped. The schedule stays on, so a missed night runs on return."""
    when = settings.load(place.layout.settings).nightly
    try:
        schedule = Cron(when.cron, timezone=when.timezone or get_localzone_name())
    except ValueError:
        raise KnnbatchError(
            f'{place.layout.settings}: nightly.cron is {when.cron!r}, not a cron line such as "0 2 * * *".'
        ) from None
    if not place.layout.exists():
        place.create()
    with api(port) as url:
        runner = Runner(name="knnbatch", pause_on_shutdown=False, limit=2, query_seconds=2)
        for name in ("nightly", "ingest", "train", "score"):
            deployment = getattr(pipeline, name).to_deployment(
                name,
                schedules=[schedule] if name == "nightly" else [],
                parameters={"workspace": str(place.path)},
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            runner.add_deployment(deployment)
        # The line is for another terminal, which may not have this environment on its PATH.
        say(
            f"Serving {place.path}. Nightly at {when.cron!r}, {schedule.timezone}. To run it now:\n"
            f"  DO_NOT_TRACK=1 PREFECT_API_URL={shlex.quote(url)} {shlex.quote(sys.executable)} -m "
            "prefect deployment run knnbatch-nightly/nightly --watch"
        )
        with suppress(KeyboardInterrupt, TerminationSignal):
            asyncio.run(runner.start())


@contextmanager
def _runs(place: Workspace, say: Say) -> Iterator[Callable[..., None]]:
    def run(flow: Flow[Any, Any], **parameters: Any) -> None:
        state = flow(workspace=str(place.path), **parameters, return_state=True)
        if not state.is_completed():
            raise KnnbatchError(f"The {flow.name} run failed.\n{state.message}")
        say(state.message or "")

    with api():
        yield run

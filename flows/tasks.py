"""The library's steps as Prefect tasks, and its refusals as failed states without a traceback."""

import logging
from collections.abc import Callable
from typing import TypeVar

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.logging.handlers import APILogHandler
from prefect.states import Completed, Failed

from knnbatch.errors import KnnbatchError, PassingError
from knnbatch.monitor import Monitor
from knnbatch.workspace import Workspace

Result = TypeVar("Result")

RETRY_DELAYS = [3.0, 20.0]


class Tasks(Monitor):
    """Runs each step as a task, in the flow's own thread. Only a passing fault is retried."""

    def __init__(self) -> None:
        self.results: list[object] = []

    def result(self, result: object) -> None:
        self.results.append(result)

    def step(self, name: str, work: Callable[[], Result], *, repeatable: bool = False) -> Result:
        # Results hold arrays and open files, so they go around Prefect and not through it.
        results: list[Result] = []
        errors: list[Exception] = []

        def run() -> State | None:
            try:
                results.append(work())
            except (KnnbatchError, OSError) as error:
                errors.append(error)
                return Failed(message=str(error))
            return None if getattr(results[0], "is_ok", True) else Failed(message=str(results[0]))

        state = task(
            name=name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_DELAYS) if repeatable else 0,
            retry_delay_seconds=RETRY_DELAYS,
            retry_condition_fn=lambda *_: (
                not results and bool(errors) and isinstance(errors[-1], PassingError)
            ),
        )(run)(return_state=True)
        if not results and not errors:
            state.result()  # Raises what no one foresaw.
        if not results:
            raise errors[-1]
        return results[0]


def as_state(folder: str | None, job: Callable[[Workspace], object]) -> State:
    """Run a job in a workspace. The state's message tells what it did; notices go to the run's log."""
    tasks, notices, handler = Tasks(), logging.getLogger("knnbatch"), APILogHandler()
    notices.addHandler(handler)
    try:
        result = job(Workspace(folder, tasks))
    except KnnbatchError as error:
        done = (str(result) for result in tasks.results if getattr(result, "is_ok", True))
        return Failed(message="\n".join([*done, str(error)]))
    finally:
        notices.removeHandler(handler)
    message = "\n".join(map(str, result)) if isinstance(result, list) else str(result)
    return Completed(message=message) if getattr(result, "is_ok", True) else Failed(message=message)

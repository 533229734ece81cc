"""How a caller watches a job: the command line draws progress, and the flows make a task of each step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")


class Monitor:
    """Runs each step as it is, and shows nothing."""

    def step(self, name: str, work: Callable[[], Result], *, repeatable: bool = False) -> Result:
        """Run one step. A repeatable one may be tried again after a `PassingError`."""
        return work()

    @contextmanager
    def progress(self, name: str, total: int) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with each amount of work done."""
        yield lambda amount: None

    def result(self, result: object) -> None:
        """Hear what became of one file or one training, as soon as it is known."""

"""Results on stdout; progress and notices on stderr."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from knnbatch.monitor import Monitor

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: object, stream: TextIO | None = None) -> None:
    """Print text. Control characters that came from a file are shown, and not obeyed."""
    print(_CONTROLS.sub(lambda found: repr(found[0])[1:-1], str(text)), file=stream, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Note: {record.getMessage()}", sys.stderr)


@contextmanager
def notices_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("knnbatch"), _Notices()
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


class Terminal(Monitor):
    """Prints each result as it comes, and draws a progress bar where someone can see it."""

    def result(self, result: object) -> None:
        say(result, sys.stdout if getattr(result, "is_ok", True) else sys.stderr)

    @contextmanager
    def progress(self, name: str, total: int) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty():
            yield lambda amount: None
            return
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(name), total=total)
            yield lambda amount: bar.advance(task, amount)

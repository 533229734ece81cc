"""The command line. Exit status: 0 done, 1 refused or failed, 2 wrong usage."""

import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from knnbatch.cli import audit, operation, pipeline, process
from knnbatch.cli.terminal import notices_on_stderr, say
from knnbatch.errors import DeliveryError, KnnbatchError

app = App(
    name="knnbatch",
    help="Exact k-nearest-neighbors batch classification.",
    version=lambda: version("knnbatch"),
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
COMMANDS: list[Any] = [*pipeline.COMMANDS, *operation.COMMANDS, *audit.COMMANDS]
for order, command in enumerate(COMMANDS):
    app.command(command, sort_key=order)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        with notices_on_stderr():
            return app(arguments, exit_on_error=False) or 0
    except CycloptsError:
        return 2
    except DeliveryError:  # Each file has had its say.
        return 1
    except KnnbatchError as error:
        say(f"Error: {error}", sys.stderr)
        return 1


def main() -> None:
    """The console script."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with process.tuned():
            status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    sys.exit(status)

"""The commands that run the flows and look after a workspace."""

from dataclasses import asdict
from types import ModuleType
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from knnbatch.cli.parameters import Count, DaskAddress, Folder, Format, opened
from knnbatch.cli.terminal import say

Reason = Annotated[str | None, Parameter(help="Why, for the log.")]


def _flows() -> ModuleType:
    """The one way from the library to Prefect."""
    from knnbatch.flows import launch

    return launch


def demo(*, workspace: Folder = None) -> None:
    """Run the whole pipeline on the bundled fish, through the Prefect flows."""
    from knnbatch.cli.tables import print_query
    from knnbatch.store.statements import statement

    place = opened(workspace)
    _flows().demo(place, say)
    print_query(place.connect(), statement("audit/demo_predictions"), "table")
    say(f'Next: knnbatch explain N03 -w "{place.path}"')


def nightly(*, workspace: Folder = None, dask_address: DaskAddress = None) -> None:
    """Ingest, retrain and score what is new in the inbox, once."""
    _flows().nightly(opened(workspace), dask_address, say)


def serve(
    *,
    workspace: Folder = None,
    port: Annotated[
        int,
        Parameter(help="For the Prefect server, if none is configured.", validator=Number(gte=1, lte=65535)),
    ] = 4200,
) -> None:
    """Serve the Prefect deployments, the nightly one on its schedule, until stopped."""
    _flows().serve(opened(workspace), port, say)


def status(
    *, workspace: Folder = None, json: Annotated[bool, Parameter(help="As one object.")] = False
) -> int:
    """Show the live model, the last good run and stuck files. Exit status 1 if something needs a person."""
    from knnbatch.cli.tables import print_json

    found = opened(workspace).status()
    if json:
        print_json({**asdict(found), "needs_attention": bool(found.attention)})
    else:
        say(found)
    return 1 if found.attention else 0


def models(
    *, workspace: Folder = None, format: Annotated[Format, Parameter(help="As in sql.")] = "table"
) -> None:
    """List the model versions."""
    from knnbatch.cli.tables import print_query
    from knnbatch.store.statements import statement

    query = statement("audit/model_list") if format == "table" else "FROM models"
    print_query(opened(workspace).connect(), query, format)


def promote(version: Count, /, *, workspace: Folder = None, reason: Reason = None) -> None:
    """Make a model version live."""
    say(opened(workspace).promote(version, reason))


def rollback(*, workspace: Folder = None, reason: Reason = None) -> None:
    """Go back to the version that was live before."""
    say(opened(workspace).rollback(reason))


def dismiss(batch: Count, /, *, workspace: Folder = None) -> None:
    """Take a batch out of the current views, or give up on one that is held or has failed."""
    say(opened(workspace).dismiss(batch))


COMMANDS = (demo, nightly, serve, status, models, promote, rollback, dismiss)

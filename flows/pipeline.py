"""The four flows. A run's working folder is not its caller's, so a relative file lies in the workspace."""

import textwrap
from typing import Literal

from prefect import State, flow
from prefect.artifacts import create_markdown_artifact

from knnbatch.flows.tasks import as_state
from knnbatch.model.spec import MetricName, Scaler, Target, Weights
from knnbatch.workspace import Workspace

Files = list[str] | str


def _paths(place: Workspace, files: Files) -> list[str]:
    return [str(place.path / file) for file in ([files] if isinstance(files, str) else files)]


@flow(name="knnbatch-ingest")
def ingest(
    files: Files,
    workspace: str | None = None,
    label: str | None = None,
    id: str | None = None,
    features: list[str] | str | None = None,
    replaces: list[int] | int | None = None,
    append: bool = False,
    update: bool = False,
    accept: bool = False,
) -> State:
    """Load labeled rows."""
    columns = {"label": label, "id": id, "features": features}
    choices = {"replaces": replaces or (), "append": append, "update": update, "accept": accept}
    return as_state(workspace, lambda place: place.ingest(_paths(place, files), **columns, **choices))


@flow(name="knnbatch-train")
def train(
    workspace: str | None = None,
    k: int | Literal["sqrt"] | None = None,
    metric: MetricName | None = None,
    p: float | None = None,
    scaler: Scaler | None = None,
    log: bool | None = None,
    weights: Weights | None = None,
    balanced: bool | None = None,
    target: Target | None = None,
    group: str | None = None,
    promote: bool = True,
) -> State:
    """Fit, evaluate and version a model, and make it live."""
    space = {"metric": metric, "p": p, "scaler": scaler, "log": log}
    rest = {"weights": weights, "balanced": balanced, "target": target, "group": group}
    return as_state(workspace, lambda place: place.train(k, promote=promote, **space, **rest))


@flow(name="knnbatch-score")
def score(
    files: Files,
    workspace: str | None = None,
    model: int | None = None,
    chunk_rows: int | None = None,
    dask_address: str | None = None,
    replaces: list[int] | int | None = None,
    append: bool = False,
    accept: bool = False,
) -> State:
    """Score unlabeled rows, and publish the predictions."""
    how = {"model": model, "chunk_rows": chunk_rows, "dask_address": dask_address}
    choices = {"replaces": replaces or (), "append": append, "accept": accept}
    return as_state(workspace, lambda place: place.score(_paths(place, files), **how, **choices))


@flow(name="knnbatch-nightly")
def nightly(workspace: str | None = None, dask_address: str | None = None) -> State:
    """Ingest, retrain and score what is new in the inbox."""
    state = as_state(workspace, lambda place: place.nightly(dask_address))
    # Indented, it is a code block: file names and labels stay text.
    create_markdown_artifact(textwrap.indent(state.message or "", "    "), key="knnbatch-nightly")
    return state

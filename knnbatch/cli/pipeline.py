"""The commands of the main job."""

from dataclasses import asdict
from typing import Annotated, Literal

from cyclopts import Parameter

from knnbatch.cli.parameters import Count, DaskAddress, Delivering, Files, Folder, Format, opened
from knnbatch.model.spec import MetricName, Scaler, Target, Weights


def _positive(_: object, k: int | str | None) -> None:
    if isinstance(k, int) and k < 1:
        raise ValueError("It must be at least 1.")


def ingest(
    files: Files,
    /,
    *,
    workspace: Folder = None,
    label: Annotated[str | None, Parameter(help="The label column. Else species, label or class.")] = None,
    features: Annotated[str | None, Parameter(help="A,B: the measurement columns.")] = None,
    update: Annotated[bool, Parameter(help="Let a row replace the sample that has its id.")] = False,
    dry_run: Annotated[bool, Parameter(help="Show the mapping, counts and rejects; write nothing.")] = False,
    delivering: Delivering | None = None,
) -> None:
    """Load labeled rows."""
    options = asdict(delivering or Delivering())
    opened(workspace).ingest(files, label=label, features=features, update=update, dry_run=dry_run, **options)


def train(
    *,
    workspace: Folder = None,
    k: Annotated[
        int | Literal["sqrt"] | None,
        Parameter(
            validator=_positive,
            name=("--k", "-k"),
            help="Neighbors: a number or sqrt. With it nothing is tuned.",
            show_choices=False,
        ),
    ] = None,
    metric: Annotated[MetricName | None, Parameter(help="The distance.")] = None,
    p: Annotated[float | None, Parameter(name=("--p", "-p"), help="The power of minkowski.")] = None,
    scaler: Annotated[Scaler | None, Parameter(help="How features are scaled.")] = None,
    log: Annotated[bool | None, Parameter(negative="--no-log", help="Take logs first.")] = None,
    weights: Annotated[Weights | None, Parameter(help="Weigh votes by 1/distance, or not.")] = None,
    balanced: Annotated[
        bool | None, Parameter(negative="--no-balanced", help="Give rare labels as much say as common ones.")
    ] = None,
    target: Annotated[Target | None, Parameter(help="What tuning maximizes.")] = None,
    group: Annotated[
        str | None, Parameter(help="Keep rows that share this column together in splits.")
    ] = None,
    seed: Annotated[int | None, Parameter(help="For the splits.")] = None,
    no_promote: Annotated[bool, Parameter(help="Do not make the version live.")] = False,
) -> None:
    """Fit, evaluate and version a model, and make it live. Without --k, what is not given is tuned."""
    from knnbatch.cli.tables import print_evaluation

    place = opened(workspace)
    space = {"metric": metric, "p": p, "scaler": scaler, "log": log}
    tuning = {"target": target, "group": group, "seed": seed}
    trained = place.train(k, promote=not no_promote, weights=weights, balanced=balanced, **space, **tuning)
    if trained.is_new and trained.accuracy is not None:
        print_evaluation(place.connect(), trained.model_version)


def score(
    files: Files,
    /,
    *,
    workspace: Folder = None,
    model: Annotated[Count | None, Parameter(help="Use this version, also on files scored before.")] = None,
    chunk_rows: Annotated[Count | None, Parameter(help="Rows per chunk.")] = None,
    dask_address: DaskAddress = None,
    delivering: Delivering | None = None,
) -> None:
    """Score unlabeled rows, and publish the predictions."""
    options = asdict(delivering or Delivering())
    opened(workspace).score(files, model=model, chunk_rows=chunk_rows, dask_address=dask_address, **options)


def sql(
    query: Annotated[
        str, Parameter(help="DuckDB SQL. SHOW TABLES lists the views.", allow_leading_hyphen=True)
    ],
    /,
    *,
    workspace: Folder = None,
    format: Annotated[Format, Parameter(help="json is one array of objects.")] = "table",
) -> None:
    """Query the views."""
    from knnbatch.cli.tables import print_query

    print_query(opened(workspace).connect(), query, format)


COMMANDS = (ingest, train, score, sql)

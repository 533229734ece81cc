"""The commands that let people check answers and correct labels."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from knnbatch.cli.parameters import Count, Folder, opened
from knnbatch.cli.terminal import say
from knnbatch.errors import KnnbatchError

_SETTLEMENTS = {
    "nearest voter": "has the nearest voter",
    "more training samples": "has as near a voter as any, and more training samples",
    "name": "has as near a voter and as many training samples as any, and is first by name",
}


def explain(
    *subject: Annotated[str, Parameter(help="A scored row's id, or measurements as NAME=VALUE.")],
    workspace: Folder = None,
    id: Annotated[str | None, Parameter(help="A scored row's id, whatever it holds.")] = None,
    file: Annotated[str | None, Parameter(help="The name of a scored file.")] = None,
    row: Annotated[Count | None, Parameter(help="The row in that file, from 1.")] = None,
    batch: Annotated[Count | None, Parameter(help="The batch, where a name or id is in several.")] = None,
    model: Annotated[Count | None, Parameter(help="The version whose answer you want.")] = None,
    limit: Annotated[Count, Parameter(help="The most voters to name.")] = 25,
    json: Annotated[bool, Parameter(help="As one object.")] = False,
) -> None:
    """Show why a scored row, or a set of measurements, gets its label."""
    from knnbatch.cli.tables import print_json

    values = None
    if subject and all("=" in word for word in subject):
        values = {name: value for name, _, value in (word.rpartition("=") for word in subject)}
    elif len(subject) + (id is not None) > 1:
        raise KnnbatchError("Give one id, or measurements as NAME=VALUE, such as length=25 weight=150.")
    elif subject:
        id = subject[0]
    found = opened(workspace).explain(
        id, file=file, row=row, batch=batch, values=values, model=model, limit=limit
    )
    (print_json if json else _print_explanation)(found)


def relabel(
    sample_id: Annotated[Count | None, Parameter(help="As in training_samples and neighbor_ids.")] = None,
    /,
    *,
    reason: Annotated[str, Parameter(help="Why, for the record.")],
    workspace: Folder = None,
    id: Annotated[str | None, Parameter(help="Your own id of the sample, in place of its sample_id.")] = None,
    label: Annotated[str | None, Parameter(help="The right label.")] = None,
    exclude: Annotated[bool, Parameter(help="Leave the sample out of training.")] = False,
    confirm: Annotated[bool, Parameter(help="Its label is right. This also undoes --exclude.")] = False,
) -> None:
    """Change, exclude or confirm a training sample's label."""
    say(
        opened(workspace).relabel(
            sample_id, label, reason=reason, source_id=id, exclude=exclude, confirm=confirm
        )
    )


def report(
    *,
    workspace: Folder = None,
    output: Annotated[
        Path | None, Parameter(name=("--output", "-o"), help="Else report.html in the workspace.")
    ] = None,
) -> None:
    """Write the report, one HTML file, and print its path."""
    say(opened(workspace).report(output))


def _print_explanation(found: dict[str, Any]) -> None:
    from knnbatch.cli.tables import print_rows

    if row := found["row"]:
        named = f", id {row['source_id']}" if row["source_id"] else ""
        state = "" if row["batch_state"] == "published" else f", since {row['batch_state']}"
        say(f"{row['source_file']}, row {row['source_row']}{named} (batch {row['batch_id']}{state})")
    say(f"{found['predicted_label']}, with {found['vote_fraction']:.1%} of the vote.")
    say(f"Model {found['model_version']}: {found['settings']}.")
    if found["is_unfamiliar"]:
        say("Unfamiliar: it lies far from the training data, so the vote says little.")
    print_rows(
        {"feature": name, "raw": raw, "scaled": found["scaled"][name]} for name, raw in found["raw"].items()
    )
    print_rows(map(_voter_row, found["voters"]))
    if more := found["voter_count"] - len(found["voters"]):
        say(f"{more:,} more voters are not shown; --limit names more.")
    if found["voter_count"] > found["k"]:
        say(
            f"{found['voter_count']:,} voters for k={found['k']}: "
            f"those at distance {found['radius']:.6g} share the last votes."
        )
    say(
        "Votes: "
        + ", ".join(f"{label} {share:.1%}" for label, share in found["vote_fractions"].items())
        + "."
    )
    if found["is_tie"]:
        say(f"It is a tie. {found['predicted_label']} wins because it {_SETTLEMENTS[found['settled_by']]}.")


def _voter_row(voter: dict[str, Any]) -> dict[str, Any]:
    label, now = voter["label"], voter["label_now"]
    return {
        **{name: voter[name] for name in ("rank", "distance", "vote")},
        "label": label if now == label else f"{label} (now {now or 'out of training'})",
        **{name: voter[name] for name in ("sample_id", "source_id")},
        "from": f"{voter['source_file']}, row {voter['source_row']}",
        "measurements": ", ".join(f"{value:g}" for value in list(voter["measurements"].values())[:8]),
    }


COMMANDS = (explain, relabel, report)

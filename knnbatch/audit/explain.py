"""`explain`: one answer, worked out again by the version that gave it."""

from typing import Any

import duckdb
import numpy as np

from knnbatch.audit.subject import Typed, scored_row, typed_row
from knnbatch.columns import stored_name
from knnbatch.errors import KnnbatchError
from knnbatch.model import registry
from knnbatch.model.version import Model
from knnbatch.search.election import Ballots
from knnbatch.store.layout import Layout
from knnbatch.store.statements import quoted, records, statement
from knnbatch.store.views import files_in, parquet


def explain(
    layout: Layout,
    views: duckdb.DuckDBPyConnection,
    typed: Typed | None,
    version: int | None,
    limit: int,
    **asked: Any,
) -> dict[str, Any]:
    """`asked` picks a scored row, unless measurements are typed. At most `limit` voters are named."""
    names_a_row = asked["source_id"] is not None or asked["source_row"] is not None
    if (typed is not None) == names_a_row:
        raise KnnbatchError("Say what to explain: an id, or --file and --row, or measurements as NAME=VALUE.")
    record = registry.pick(records(views.execute("FROM models")), version)
    features, row = record["features"], None
    if typed is None:
        row = scored_row(views, features, model_version=version, **asked)
    values = np.array([row.pop("measurements") if row else typed_row(typed or (), features)])
    model = Model.load(layout.folder("models", row["model_version"] if row else record["model_version"]))
    for reason in model.faults(values):
        raise KnnbatchError(f"These measurements cannot be scored: {reason}.")
    classifier = model.classifier
    ballots = classifier.electorate.voters(classifier.transform.apply(values)[0], classifier.spec.rule)
    voters = _voters(views, layout, model, ballots, limit)

    answers = classifier.answer(values)
    decisions, fractions = answers.decisions, answers.fractions
    votes = {
        model.labels[label]: float(share)
        for label, share in zip(fractions.labels, fractions.values, strict=True)
    }
    # A covariance metric goes on to mix the features, so "scaled" is the step before that.
    scaled = classifier.transform._replace(axes=np.empty((0, len(features)))).apply(values)
    return {
        "row": row,
        "model_version": model.version,
        "settings": str(classifier.spec),
        "raw": dict(zip(features, values[0].tolist(), strict=True)),
        "scaled": dict(zip(features, scaled[0].tolist(), strict=True)),
        "predicted_label": model.labels[decisions.winners[0]],
        "vote_fraction": float(decisions.fractions[0]),
        "vote_fractions": dict(sorted(votes.items(), key=lambda vote: -vote[1])),
        "is_tie": bool(decisions.ties[0]),
        "settled_by": ballots.settled_by,
        "is_unfamiliar": bool(model.familiarity.unfamiliar(values, answers)[0]),
        "k": classifier.spec.k,
        "radius": float(ballots.radius),
        "voter_count": len(ballots.rows),
        "voters": voters,
    }


def _voters(
    views: duckdb.DuckDBPyConnection, layout: Layout, model: Model, ballots: Ballots, limit: int
) -> list[dict[str, Any]]:
    ids = model.sample_ids[ballots.rows[:limit]].tolist()
    query = statement(
        "audit/voters",
        model_samples=parquet(files_in(layout.folder("models", model.version), "model_samples")),
        features=quoted(*map(stored_name, model.features)),
        ids=f"{ids}::BIGINT[]",
    )
    samples = {sample["sample_id"]: sample for sample in records(views.execute(query))}
    return [
        {
            "rank": at + 1,
            "distance": float(ballots.distances[at]),
            "vote": float(ballots.shares[at]),
            **samples[sample_id],
            "measurements": dict(zip(model.features, samples[sample_id]["measurements"], strict=True)),
        }
        for at, sample_id in enumerate(ids)
    ]

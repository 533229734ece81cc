"""The tables that a model version publishes about itself."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from knnbatch.model.evaluation import Evaluation
from knnbatch.model.suspects import Review
from knnbatch.model.training_set import TrainingSet
from knnbatch.model.tuning import Tuning
from knnbatch.model.version import Model
from knnbatch.store.schemas import now, write_columns, write_rows, write_table

_SCORES = (
    "accuracy",
    "accuracy_low",
    "accuracy_high",
    "balanced_accuracy",
    "majority_accuracy",
    "bayes_accuracy",
)


def write_version(folder: Path, model: Model, data: TrainingSet, tuning: Tuning, review: Review) -> None:
    """The model itself, its samples, its statistics and its trials."""
    model.save(folder)
    write_table(folder / "model_samples.parquet", data.samples)
    summary, transform = data.rows.statistics.summary, model.classifier.transform
    write_columns(
        folder,
        "scaling_stats",
        model_version=model.version,
        feature=data.features,
        **{name: summary[name] for name in ("mean", "stddev", "min", "max")},
        is_logged=transform.floors > 0,
        center=transform.center,
        scale=transform.scale,
    )
    common = {"model_version": model.version}
    trials = (
        {**common, **asdict(one.spec), "score": one.score, "is_chosen": one.is_chosen}
        for one in tuning.trials
    )
    write_rows(folder, "trials", trials)
    write_columns(
        folder,
        "reviews",
        **common,
        sample_id=data.samples["sample_id"].to_numpy(),
        label=_named(data, data.rows.labels),
        left_out_label=_named(data, review.predicted),
        suggested_label=_named(data, review.suggested),
        agreement=review.agreement,
        suspicion=review.suspicion,
    )


def write_evaluation(
    folder: Path, model: Model, data: TrainingSet, evaluation: Evaluation | None, **registry: Any
) -> None:
    """The version's row in the registry, and its results by label."""
    common, unknown = {"model_version": model.version}, np.full(len(data.labels), np.nan)
    row = {**common, **asdict(model.classifier.spec), **registry, "trained_at": now()}
    row |= {"sample_count": len(data.rows), "label_count": len(data.labels), "features": data.features}
    row |= {
        "data_fingerprint": data.fingerprint,
        "evaluation": "too few rows to evaluate",
        "evaluated_rows": 0,
    }
    by_label = {"support": np.zeros(len(data.labels), np.int64), "precision": unknown, "recall": unknown}
    if evaluation:
        row |= {"evaluation": evaluation.method, "evaluated_rows": evaluation.rows}
        row |= {name: None if np.isnan(score := getattr(evaluation, name)) else score for name in _SCORES}
        by_label = {name: getattr(evaluation, name) for name in by_label}
        true, predicted, counts = evaluation.confusion
        pairs = {"label": _named(data, true), "predicted_label": _named(data, predicted)}
        write_columns(folder, "confusion", **common, **pairs, count=counts)
    write_rows(folder, "models", [row])
    sizes = data.rows.label_sizes
    write_columns(folder, "label_metrics", **common, label=data.labels, sample_count=sizes, **by_label)


def _named(data: TrainingSet, numbers: np.ndarray) -> pa.Array:
    return pa.array(data.labels, pa.string()).take(pa.array(numbers, mask=numbers < 0))

"""How good a model is: accuracy against k, the confusion matrix, and recall by label."""

import json
from typing import Any

import numpy as np

from knnbatch.audit import figures
from knnbatch.audit.excerpt import Excerpt, Record
from knnbatch.audit.specimens import Specimens
from knnbatch.model.candidates import K_GRID
from knnbatch.model.classifier import Classifier
from knnbatch.threads import cores

_MATRIX_LABELS, _RECALL_LABELS, _MISTAKES = 20, 20, 5


def quality(excerpt: Excerpt, record: Record, specimens: Specimens) -> dict[str, Any]:
    for table in ("trials", "confusion", "label_metrics"):
        excerpt.narrow(table, [record["model_version"]])
    labels = excerpt.query("FROM label_metrics WHERE support > 0 ORDER BY support DESC, label")
    return {
        "curve": _curve(excerpt, record, specimens),
        "judged_labels": len(labels),
        "recall": sorted(labels, key=lambda label: label["recall"])[:_RECALL_LABELS],
        "matrix": _matrix(excerpt, sorted(label["label"] for label in labels[:_MATRIX_LABELS])),
        "mistakes": excerpt.query(
            "FROM confusion_matrix WHERE label <> predicted_label "
            f"ORDER BY count DESC, label, predicted_label LIMIT {_MISTAKES}"
        ),
    }


def _curve(excerpt: Excerpt, record: Record, specimens: Specimens) -> dict[str, Any] | None:
    """Tuning's scores, else leave-one-out scores made now. None if there is nothing to compare."""
    scores, asked, chosen = {row["k"]: row["score"] for row in excerpt.rows("k_trials")}, 0, record["k"]
    is_balanced = bool(scores) and json.loads(record["options"]).get("target") == "balanced-accuracy"
    if not scores and specimens.classifier:
        chosen = specimens.classifier.spec.k
        scores, asked = _left_out(specimens, specimens.classifier)
    if len(scores) < 2:
        return None
    image = figures.k_curve(list(scores), list(scores.values()), chosen)
    return {"image": image, "scores": scores, "chosen": chosen, "asked": asked, "is_balanced": is_balanced}


def _left_out(specimens: Specimens, classifier: Classifier) -> tuple[dict[int, float], int]:
    """Accuracy by k when a sample, and those that share its id, have no vote. Also how many were asked."""
    spec, groups = classifier.spec, np.unique(specimens.kin, return_inverse=True)[1]
    if not groups.any():
        return {}, 0
    ks = sorted({spec.k, *(k for k in K_GRID if k <= min(len(specimens) // 2, max(60, 3 * spec.k)))})
    rows = specimens.some(int(np.clip(specimens.affordable(ks[-1]), 300, 5000)))
    queries, labels = classifier.transform.apply(specimens.values[rows]), specimens.numbers[rows]
    rules = [spec.rule._replace(k=k) for k in ks]
    hearings = classifier.electorate.hear(queries, labels, rules, cores(), (groups[rows], groups))
    return dict(zip(ks, (hearings.winners == labels).mean(axis=1).tolist(), strict=True)), len(rows)


def _matrix(excerpt: Excerpt, labels: list[str]) -> dict[str, Any]:
    """Counts for each of these true labels. A last column, if any is needed, has all other answers."""
    place = {label: at for at, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels) + 1), np.int64)
    for pair in excerpt.rows("confusion", labels=len(labels)):
        counts[place[pair["label"]], place.get(pair["predicted_label"], -1)] += pair["count"]
    has_others = bool(counts[:, -1].any())
    return {
        "labels": labels,
        "counts": (counts if has_others else counts[:, :-1]).tolist(),
        "has_others": has_others,
    }

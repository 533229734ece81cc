"""The scatter plot and the decision regions, with all that the page needs to name and describe them."""

from typing import Any

import numpy as np

from knnbatch.audit import figures
from knnbatch.audit.excerpt import Excerpt
from knnbatch.audit.figures import FRAME, MARKS, Dots
from knnbatch.audit.plane import FILLED_FROM, Axis, Regions, places_of, shown_features
from knnbatch.audit.specimens import Specimens
from knnbatch.columns import stored_name
from knnbatch.store.statements import quoted

_SAMPLES, _SAMPLES_OF_A_LABEL, _FAMILIAR, _UNFAMILIAR = 2500, 10, 200, 40
_SAMPLES_ON_REGIONS = 400
_OTHER = len(MARKS) - 1


def pictures(excerpt: Excerpt, specimens: Specimens) -> dict[str, Any]:
    shown = list(shown_features(specimens))
    names = [specimens.features[at] for at in shown]
    common = np.argsort(-np.bincount(specimens.numbers), kind="stable")[:_OTHER]
    marks = np.full(len(specimens.labels), _OTHER)
    marks[common] = np.arange(len(common))
    mark_of = {specimens.labels[number]: at for at, number in enumerate(common)}

    # A few of each named label are added, so that a rare one still shows.
    few = [np.flatnonzero(specimens.numbers == number)[:_SAMPLES_OF_A_LABEL] for number in common]
    rows = np.unique(np.concatenate([specimens.some(_SAMPLES), *few]))
    values = specimens.values[rows][:, shown]
    new_values, new_labels, unfamiliar = _new_rows(excerpt, names)
    # Voronoi cells have straight walls only on the model's own scale.
    spec = specimens.classifier.spec if specimens.classifier else None
    is_log = spec.log if spec and (spec.log or spec.k == 1) else None
    axes = [
        Axis.around(feature, values[:, at], new_values[:, at], is_log) for at, feature in enumerate(shown)
    ]
    samples = _dots(axes, values, marks[specimens.numbers[rows]])
    new = _dots(axes, new_values, np.array([mark_of.get(label, _OTHER) for label in new_labels], int))

    page = {
        "axes": [{"name": name, "is_log": axis.is_log} for name, axis in zip(names, axes, strict=True)],
        "legend": [(label, MARKS[at]) for label, at in mark_of.items()],
        "other_mark": MARKS[_OTHER] if _OTHER in marks or _OTHER in new.marks else None,
        "hidden_features": len(specimens.features) - len(shown),
        "samples": len(rows),
        "is_sampled": len(rows) < len(specimens) or not specimens.is_whole,
        "new": len(new_labels),
        "unfamiliar": int(unfamiliar.sum()),
        "strays": int(sum(np.isin(dots.places, (0, 1)).any(axis=1).sum() for dots in (samples, new))),
        "scatter": figures.scatter(axes, samples, new, unfamiliar),
    }
    if specimens.classifier:
        found = Regions.across(axes, specimens, specimens.classifier)
        stride = 1 + len(rows) // _SAMPLES_ON_REGIONS
        page["regions"] = {
            "image": figures.regions(axes, found, marks, Dots(*(part[::stride] for part in samples))),
            "tags": _tags(found.winners, {int(number): specimens.labels[number] for number in common}),
            "has_cells": found.cells is not None,
            "has_stripes": len(common) > figures.FIRST_STRIPED,
            "has_fewer": stride > 1,
            "has_pale": bool(found.unfamiliar.any()),
            "agreement": found.agreement,
            "filled_from": min(FILLED_FROM, len(specimens)),
        }
    return page


def _new_rows(excerpt: Excerpt, features: list[str]) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Values, predicted labels and unfamiliar flags of some recent predictions."""
    rows, columns = [], [stored_name(feature) for feature in features]
    if excerpt.recent.entries:
        excerpt.narrow("predictions", excerpt.recent.entries)
        rows = excerpt.rows("new_rows", features=quoted(*columns), familiar=_FAMILIAR, unfamiliar=_UNFAMILIAR)
    values = np.array([list(row.values())[: len(columns)] for row in rows], float).reshape(-1, len(columns))
    return values, [row["label"] for row in rows], np.array([row["is_unfamiliar"] for row in rows], bool)


def _dots(axes: list[Axis], values: np.ndarray, marks: np.ndarray) -> Dots:
    """With one feature the dots are spread upward at random, so that they do not hide each other."""
    places = places_of(axes, values)
    if len(axes) == 1:
        spread = np.random.default_rng(0).uniform(0.05, 0.85, len(marks))
        places = np.column_stack([places, spread])
    return Dots(places, marks)


def _tags(winners: np.ndarray, labels: dict[int, str]) -> list[dict[str, Any]]:
    """Where on the picture, in percent, to name each region: deep inside it, and clear of the other names."""
    step = max(1, winners.shape[1] // 90)
    grid, tags = winners[::step, ::step], list[dict[str, Any]]()
    for number, label in labels.items():
        inside = np.broadcast_to(grid == number, (grid.shape[1], grid.shape[1]))
        depth = 0
        while True:
            around = np.pad(inside, 1)
            deeper = inside & around[2:, 1:-1] & around[:-2, 1:-1] & around[1:-1, 2:] & around[1:-1, :-2]
            if not deeper.any():
                break
            inside, depth = deeper, depth + 1
        if depth < 2:
            continue
        spots = np.argwhere(inside)
        up, across = (spots[len(spots) // 2] + 0.5) / len(inside)
        up = up if len(grid) > 1 else 0.96 - 0.07 * (len(tags) % 2)
        half = min(len(label.encode()), 18) + 2
        left = float(np.clip(100 * (FRAME[0] + across * FRAME[2]), 100 * FRAME[0] + half, 98 - half))
        bottom = 100 * (FRAME[1] + float(np.clip(up, 0.04, 0.96)) * FRAME[3])
        if all(
            abs(left - tag["left"]) > half + tag["half"] or abs(bottom - tag["bottom"]) > 6 for tag in tags
        ):
            tags.append({"label": label, "left": left, "bottom": bottom, "half": half})
    return tags

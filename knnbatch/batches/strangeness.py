"""The hold on files whose measurements are mostly unlike the training data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnbatch.columns import stored_name
from knnbatch.model.version import Model
from knnbatch.store.statements import quoted, statement
from knnbatch.store.writer import Store

_FEWEST_ROWS = 10
_SAMPLE_ROWS, _CAUSE_ROWS = 10_000, 2000


class Sample(NamedTuple):
    values: np.ndarray
    labels: np.ndarray


def sample_of(store: Store, rows: str, features: Sequence[str], label: str = "NULL") -> Sample:
    """Draw from the relation `rows`."""
    names = quoted(*map(stored_name, features))
    query = statement("batches/sample", rows=rows, features=names, label=label, limit=str(_SAMPLE_ROWS))
    drawn = store.database.sql(query).to_arrow_table()
    values = drawn["measurements"].combine_chunks().flatten().to_numpy().reshape(-1, len(features))
    return Sample(values.copy(), drawn["label"].to_numpy())


def is_mostly(unfamiliar: int, rows: int) -> bool:
    """Whether so many unfamiliar rows hold a file."""
    return rows >= _FEWEST_ROWS and 2 * unfamiliar > rows


def cause(model: Model, values: np.ndarray) -> str | None:
    """A sentence on what is probably wrong with these rows, if some simple repair makes them fit."""
    from knnbatch.model.causes import likely_cause

    found = likely_cause(values[:_CAUSE_ROWS], model.features, model.unfamiliar)
    if not found:
        return None
    if not found.factors:
        return f"Likely cause: {found.text}. Mend the file and deliver it again."
    factors = ", ".join(f'"{name}" = {factor:.10g}' for name, factor in found.factors.items())
    return (
        f"Likely cause: {found.text}. Mend the file, or give it a [[sources]] rule in knnbatch.toml with "
        f"factors = {{ {factors} }}, and deliver it again."
    )


def hold_message(share: float, rows: str, likely_cause: str | None) -> str:
    advice = likely_cause or "No unit factor or swap of columns explains it; the view batch_features may."
    return (
        f"{share:.0%} of its {rows} are unfamiliar: far from the training data. {advice} "
        "If the values are right, release it with --accept."
    )

"""The column names that the views keep for themselves."""

_OURS = frozenset(
    {
        *("entry", "batch_id", "source_file", "source_row", "source_id", "sample_id", "first_sample_id"),
        *("label", "ingested_label", "model_version", "predicted_label", "vote_fraction", "vote_fractions"),
        *("neighbor_ids", "neighbor_distances", "voter_count", "is_tie", "is_unfamiliar", "scored_at"),
        *("review_rank", "review_order", "review_reason", "vote_margin"),
    }
)


def stored_name(name: str) -> str:
    """The name under which the views show a column of the input. DuckDB ignores case in names."""
    return f"input_{name}" if name.lower() in _OURS else name

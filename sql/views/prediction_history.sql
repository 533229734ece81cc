-- One row per row of every scoring ever published. entry numbers the scorings in the order they were made.
SELECT
    batch_id,
    source_file,
    source_row,
    source_id,
    * EXCLUDE (
        batch_id, source_file, source_row, source_id, model_version, predicted_label, vote_fraction,
        vote_fractions, neighbor_ids, neighbor_distances, voter_count, is_tie, is_unfamiliar, scored_at, entry
    ),
    model_version,
    predicted_label,
    vote_fraction,
    vote_fractions,
    neighbor_ids,
    neighbor_distances,
    voter_count,
    is_tie,
    is_unfamiliar,
    scored_at,
    entry
FROM stored.predictions

-- One row per prediction that has an id, for about one id in `step`. Its votes and measurements are left out.
SELECT
    batch_id, source_file, source_row, source_id, model_version, predicted_label, entry,
    NULL AS vote_fraction, NULL AS vote_fractions, NULL AS neighbor_ids, NULL AS neighbor_distances,
    NULL AS voter_count, NULL AS is_tie, NULL AS is_unfamiliar, NULL AS scored_at
FROM ${predictions}
WHERE source_id IS NOT NULL AND hash(source_id) % ${step} = 0

-- One row per prediction of the demo, in short.
SELECT
    source_id,
    length,
    weight,
    predicted_label,
    round(vote_fraction, 3) AS vote_fraction,
    neighbor_ids,
    is_unfamiliar
FROM predictions
WHERE source_file = 'new_catch.csv'
ORDER BY batch_id, source_row

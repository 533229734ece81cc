-- One row per prediction among those named.
SELECT batch_id, source_row, source_file, source_id, predicted_label, vote_fraction
FROM stored.predictions
WHERE source_row IN (${rows}) AND (batch_id, source_row) IN (${places})

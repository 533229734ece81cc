-- One row per sample, of any batch, whose id has a prediction. Its measurements are left out.
SELECT sample_id, first_sample_id, source_id, label, batch_id, source_file, source_row
FROM stored.samples
WHERE source_id IN (SELECT source_id FROM stored.predictions)

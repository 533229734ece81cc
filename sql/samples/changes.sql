-- One row, which differs from before whenever the training samples may have changed.
SELECT
    (SELECT list(batch_id ORDER BY batch_id) FROM batches WHERE kind = 'labeled' AND state = 'published') AS batches,
    (SELECT max(decision_id) FROM stored.corrections) AS last_correction

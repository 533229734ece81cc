-- One row per scored row that meets a condition, from its latest such scoring. Current batches come first.
SELECT
    history.batch_id,
    history.source_file,
    history.source_row,
    history.source_id,
    history.model_version,
    history.scored_at,
    history.measurements,
    batches.state AS batch_state
FROM batches
JOIN (
    SELECT batch_id, source_file, source_row, source_id, model_version, scored_at, entry,
        list_value(${features}) AS measurements
    FROM prediction_history
    WHERE ${condition}
) AS history ON history.batch_id = batches.batch_id
QUALIFY history.entry = max(history.entry) OVER (PARTITION BY history.batch_id)
ORDER BY batches.state <> 'published', history.batch_id DESC, history.source_row
LIMIT 10

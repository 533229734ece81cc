-- One row per row of a delivered file that was not used.
SELECT
    batches.batch_id,
    batches.source_file,
    rejected.source_row,
    rejected.column_name,
    rejected.value,
    rejected.reason,
    rejected.raw_row,
    batches.kind,
    batches.state AS batch_state
FROM batches
JOIN stored.rejects AS rejected USING (entry)
ORDER BY batches.batch_id, rejected.source_row

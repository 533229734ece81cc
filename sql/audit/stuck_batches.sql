-- One row per delivered file that is held or has failed.
SELECT batch_id, kind, state, source_file, inbox_path, message
FROM batches
WHERE state IN ('held', 'failed')
ORDER BY batch_id

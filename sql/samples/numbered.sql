-- One row per sample of the new batch. A new sample's id lies above every id ever given.
SELECT
    CASE WHEN descents.is_unchanged THEN descents.sample_id ELSE ${last_id} + incoming.source_row END AS sample_id,
    coalesce(descents.first_sample_id, ${last_id} + incoming.source_row) AS first_sample_id,
    ${batch_id}::BIGINT AS batch_id,
    ${source_file} AS source_file,
    incoming.*
FROM incoming
LEFT JOIN descents ON descents.source_row = incoming.source_row
ANTI JOIN refusals ON refusals.source_row = incoming.source_row
ORDER BY incoming.source_row

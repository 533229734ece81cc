-- One row per correction that touches predictions, the widest first, with the count of all that are touched.
WITH touches AS MATERIALIZED (
    SELECT batch_id, source_row, correction_id, sample_id, old_label, new_label, reason
    FROM corrected_predictions
)
SELECT
    min(sample_id) AS sample_id,
    min(old_label) AS old_label,
    new_label,
    reason,
    count(*) AS count,
    (SELECT count(DISTINCT (batch_id, source_row)) FROM touches) AS total
FROM touches
GROUP BY correction_id, new_label, reason
ORDER BY count DESC, correction_id
LIMIT ${limit}

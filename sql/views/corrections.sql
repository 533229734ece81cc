-- One row per correction of a sample. A sample's latest one holds, also after its file is sent again.
SELECT
    decision_id AS correction_id,
    sample_id,
    source_id,
    action,
    old_label,
    new_label,
    reason,
    decided_at AS corrected_at,
    decision_id = max(decision_id) OVER (PARTITION BY first_sample_id) AS is_latest,
    first_sample_id
FROM stored.corrections

-- One row per correction that the new file strains: its sample is gone, or now comes with a third label.
SELECT
    samples.sample_id,
    corrections.correction_id,
    corrections.new_label,
    incoming.label AS offered_label
FROM corrections
JOIN stored.current_samples AS samples ON samples.first_sample_id = corrections.first_sample_id
LEFT JOIN descents ON descents.sample_id = samples.sample_id
LEFT JOIN incoming ON incoming.source_row = descents.source_row
WHERE corrections.is_latest
    AND (list_contains(${replaces}, samples.batch_id) OR samples.sample_id IN (SELECT sample_id FROM retiring))
    AND (incoming.label IS NULL OR incoming.label NOT IN (samples.label, corrections.new_label))
ORDER BY samples.sample_id

-- One row per current labeled sample, with its correction applied.
SELECT
    samples.sample_id,
    samples.source_id,
    coalesce(correction.new_label, samples.label) AS label,
    samples.* EXCLUDE (sample_id, first_sample_id, source_id, label, batch_id, source_file, source_row),
    samples.batch_id,
    samples.source_file,
    samples.source_row,
    samples.label AS ingested_label,
    samples.first_sample_id
FROM stored.current_samples AS samples
LEFT JOIN (SELECT * FROM corrections WHERE is_latest) AS correction
    ON correction.first_sample_id = samples.first_sample_id
WHERE correction.action IS DISTINCT FROM 'exclude'

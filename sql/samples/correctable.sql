-- One row per current sample that meets a condition, excluded ones too, with the label it last had. At most 10.
SELECT
    samples.sample_id,
    samples.first_sample_id,
    samples.source_id,
    coalesce(correction.new_label, correction.old_label, samples.label) AS label,
    samples.source_file,
    samples.source_row
FROM stored.current_samples AS samples
LEFT JOIN (SELECT * FROM corrections WHERE is_latest) AS correction
    ON correction.first_sample_id = samples.first_sample_id
WHERE ${condition}
ORDER BY samples.sample_id
LIMIT 10

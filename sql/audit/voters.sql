-- One row per given sample: as a model version knew it, and what has become of it since.
SELECT
    known.sample_id,
    known.source_id,
    known.label,
    known.source_file,
    known.source_row,
    list_value(${features}) AS measurements,
    now.label AS label_now
FROM ${model_samples} AS known
LEFT JOIN (SELECT first_sample_id, label FROM training_samples) AS now USING (first_sample_id)
WHERE known.sample_id IN (SELECT unnest(${ids}))

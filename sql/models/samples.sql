-- One row per training sample, as a model version keeps it.
SELECT
    ${version}::BIGINT AS model_version,
    sample_id,
    first_sample_id,
    source_id,
    label,
    batch_id,
    source_file,
    source_row,
    ${features}
FROM training_samples
ORDER BY sample_id

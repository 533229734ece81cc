-- One row per batch and feature, beside the training data of the model that scored it, else of the live one.
SELECT
    batches.batch_id,
    batches.source_file,
    batches.kind,
    batches.state,
    summary.feature,
    summary.mean,
    summary.stddev,
    summary.min,
    summary.max,
    training.model_version,
    training.mean AS training_mean,
    training.stddev AS training_stddev,
    training.min AS training_min,
    training.max AS training_max,
    (summary.mean - training.mean) / nullif(training.stddev, 0) AS shift_in_stddevs
FROM batches
JOIN stored.summaries AS summary ON summary.entry = batches.entry
LEFT JOIN (SELECT model_version FROM promotions WHERE live_until IS NULL) AS live ON true
LEFT JOIN scaling_stats AS training
    ON training.feature = summary.feature
    AND training.model_version = coalesce(batches.model_version, live.model_version)

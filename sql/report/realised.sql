-- One row per model version whose predictions have met true labels, the newest first.
SELECT
    model_version,
    sum(prediction_count) AS count,
    sum(correct_count) / sum(prediction_count) AS accuracy,
    first(label ORDER BY accuracy, label) AS weakest_label,
    first(correct_count ORDER BY accuracy, label) AS weakest_correct,
    first(prediction_count ORDER BY accuracy, label) AS weakest_count
FROM realised_accuracy
GROUP BY model_version
ORDER BY model_version DESC
LIMIT ${limit}

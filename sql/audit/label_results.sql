-- One row per label of a model version: its held-out results, and a map of what it was predicted as.
WITH confusions AS (
    SELECT label, map(list(predicted_label), list(count)) AS predicted
    FROM confusion_matrix
    WHERE model_version = ${version}
    GROUP BY label
)
SELECT
    label,
    support AS held_out,
    round(precision, 3) AS precision,
    round(recall, 3) AS recall,
    coalesce(predicted, MAP {}) AS predicted
FROM label_metrics
LEFT JOIN confusions USING (label)
WHERE model_version = ${version}
ORDER BY label

-- One row per model version and true label: how its predictions fared against labels that came later.
-- They are joined by id. An id with two labels is left out, and so is a prediction made once its id had one.
WITH truth AS (
    SELECT source_id, min(label) AS label
    FROM training_samples
    GROUP BY source_id
    HAVING count(DISTINCT label) = 1
),
arrivals AS (
    SELECT samples.source_id, min(batches.entry) AS known_since
    FROM batches
    JOIN stored.samples AS samples ON samples.batch_id = batches.batch_id
    GROUP BY samples.source_id
),
judged AS (
    SELECT history.model_version, truth.label, history.predicted_label = truth.label AS is_right
    FROM prediction_history AS history
    JOIN truth ON truth.source_id = history.source_id
    JOIN arrivals ON arrivals.source_id = history.source_id AND history.entry < arrivals.known_since
    WHERE history.batch_id NOT IN (SELECT batch_id FROM batches WHERE state = 'dismissed')
    -- A file that was sent twice counts once.
    QUALIFY history.entry = max(history.entry) OVER (PARTITION BY history.model_version, history.source_id)
)
SELECT
    model_version,
    label,
    count(*) AS prediction_count,
    count(*) FILTER (is_right) AS correct_count,
    avg(is_right::INTEGER) AS accuracy
FROM judged
GROUP BY model_version, label
ORDER BY model_version, label

-- One row per training sample whose neighbors in the newest model disagree with its label, worst first.
-- A sample that someone has corrected or confirmed is no longer suspect.
WITH suspects AS (
    SELECT *
    FROM stored.reviews
    WHERE model_version = (SELECT max(model_version) FROM stored.models) AND suspicion > 0
),
listings AS (
    SELECT sample_id, count(*) AS prediction_count
    FROM (SELECT unnest(neighbor_ids) AS sample_id FROM predictions)
    GROUP BY sample_id
)
SELECT
    row_number() OVER (ORDER BY suspects.suspicion DESC, samples.sample_id) AS rank,
    samples.sample_id,
    samples.source_id,
    samples.label,
    suspects.suggested_label,
    suspects.agreement,
    suspects.suspicion,
    coalesce(listings.prediction_count, 0) AS prediction_count,
    suspects.model_version,
    samples.* EXCLUDE (sample_id, source_id, label, ingested_label, first_sample_id)
FROM suspects
JOIN training_samples AS samples ON samples.sample_id = suspects.sample_id AND samples.label = suspects.label
LEFT JOIN listings ON listings.sample_id = samples.sample_id
ANTI JOIN corrections ON corrections.first_sample_id = samples.first_sample_id
ORDER BY 1

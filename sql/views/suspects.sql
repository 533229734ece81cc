-- One row per training sample whose neighbors in the newest model disagree with its label.
-- A sample that someone has corrected or confirmed is no longer suspect.
SELECT
    samples.sample_id,
    samples.source_id,
    samples.label,
    review.suggested_label,
    review.agreement,
    review.suspicion,
    review.model_version,
    samples.* EXCLUDE (sample_id, source_id, label, ingested_label, first_sample_id)
FROM stored.reviews AS review
JOIN training_samples AS samples ON samples.sample_id = review.sample_id
ANTI JOIN main.corrections AS corrections ON corrections.first_sample_id = samples.first_sample_id
WHERE review.model_version = (SELECT max(model_version) FROM stored.models) AND review.suspicion > 0

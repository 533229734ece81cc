-- One row per sample at the top of suspect_labels, with the count of them all.
-- It reads the newest model's own copy of its samples, and so none of the batches that they came in.
WITH retired AS (
    SELECT sample_id FROM batches JOIN stored.retirements USING (batch_id) WHERE state <> 'dismissed'
),
suspects AS MATERIALIZED (
    SELECT sample_id, reviews.suggested_label, reviews.suspicion
    FROM stored.reviews AS reviews
    JOIN stored.model_samples USING (sample_id)
    WHERE reviews.suspicion > 0
        AND batch_id IN (SELECT batch_id FROM batches WHERE state = 'published')
        AND sample_id NOT IN (SELECT sample_id FROM retired)
        AND first_sample_id NOT IN (SELECT first_sample_id FROM corrections)
),
worst AS (
    SELECT * FROM suspects ORDER BY suspicion DESC, sample_id LIMIT ${limit}
)
SELECT worst.*, source_id, label, source_file, source_row, (SELECT count(*) FROM suspects) AS total
FROM stored.model_samples
JOIN worst USING (sample_id)
ORDER BY worst.suspicion DESC, sample_id

-- One row per suspect sample, the worst first, with the number of current predictions that list it.
WITH listings AS (
    SELECT sample_id, count(*) AS prediction_count
    FROM (SELECT unnest(neighbor_ids) AS sample_id FROM predictions)
    GROUP BY sample_id
)
SELECT
    row_number() OVER (ORDER BY suspects.suspicion DESC, suspects.sample_id) AS rank,
    coalesce(listings.prediction_count, 0) AS prediction_count,
    suspects.*
FROM stored.suspects AS suspects
LEFT JOIN listings ON listings.sample_id = suspects.sample_id
ORDER BY 1

-- One row per reason in review_queue: how many predictions have it, and the first of them in its order.
-- The view sorts them all. This keeps only the first few, in one pass.
WITH doubtful AS (
    SELECT
        batch_id,
        source_row,
        CASE WHEN is_unfamiliar THEN 'unfamiliar' WHEN is_tie THEN 'tie' ELSE 'close vote' END AS reason,
        CASE WHEN is_unfamiliar THEN -neighbor_distances[1] ELSE 0 END AS nearness,
        is_tie,
        vote_fraction - coalesce(list_reverse_sort(map_values(vote_fractions))[2], 0) AS vote_margin
    FROM stored.predictions
    WHERE is_unfamiliar OR vote_fraction < 0.600001
)
SELECT
    reason,
    count(*) AS count,
    min((nearness, NOT is_tie, vote_margin, batch_id, source_row), ${limit}) AS first
FROM doubtful
WHERE reason = 'unfamiliar' OR vote_margin < 0.200001
GROUP BY reason
ORDER BY reason DESC

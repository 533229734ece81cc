-- One row per prediction that deserves a look. A vote is close if the winner leads by at most 0.2, as 3 to 2 does.
-- By review_order the unfamiliar rows come first, the farthest at the top, then ties, then close votes.
WITH doubtful AS (
    SELECT
        vote_fraction - coalesce(list_reverse_sort(map_values(vote_fractions))[2], 0) AS vote_margin,
        CASE WHEN is_unfamiliar THEN 'unfamiliar' WHEN is_tie THEN 'tie' ELSE 'close vote' END AS review_reason,
        *
    FROM main.predictions  -- Inside the schema stored, the bare name would mean every scoring.
    WHERE is_unfamiliar OR vote_fraction < 0.600001
)
SELECT
    row(
        CASE WHEN is_unfamiliar THEN -neighbor_distances[1] ELSE 'infinity' END,
        NOT is_tie,
        vote_margin,
        batch_id,
        source_row
    ) AS review_order,
    *
FROM doubtful
WHERE is_unfamiliar OR vote_margin < 0.200001

-- One row per prediction that deserves a look: unfamiliar rows, farthest first, then ties, then close votes.
-- A vote is close if the winner leads by at most 0.2, as 3 to 2 does.
WITH doubtful AS (
    SELECT
        vote_fraction - coalesce(list_reverse_sort(map_values(vote_fractions))[2], 0) AS vote_margin,
        *
    FROM predictions
    WHERE is_unfamiliar OR vote_fraction < 0.600001
)
SELECT
    row_number() OVER (
        ORDER BY
            CASE WHEN is_unfamiliar THEN neighbor_distances[1] END DESC NULLS LAST,
            is_tie DESC,
            vote_margin,
            batch_id,
            source_row
    ) AS review_rank,
    CASE WHEN is_unfamiliar THEN 'unfamiliar' WHEN is_tie THEN 'tie' ELSE 'close vote' END AS review_reason,
    *
FROM doubtful
WHERE is_unfamiliar OR vote_margin < 0.200001
ORDER BY review_rank

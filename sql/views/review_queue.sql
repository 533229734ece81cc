-- One row per unfamiliar row, tie or close vote, the most doubtful first.
SELECT
    row_number() OVER (ORDER BY review_order) AS review_rank,
    review_reason,
    * EXCLUDE (review_order, review_reason)
FROM stored.doubts
ORDER BY review_rank

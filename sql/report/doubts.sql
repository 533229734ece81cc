-- One row per reason in review_queue: how many predictions have it, and the first of them in its order.
-- The view sorts them all. This keeps only the first few, in one pass.
SELECT review_reason AS reason, count(*) AS count, min(review_order, ${limit}) AS first
FROM stored.doubts
GROUP BY review_reason
ORDER BY review_reason DESC

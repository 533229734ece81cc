-- One row: how two versions did on the samples they share, each sample left out of its own vote.
-- The truth is the candidate's label. Under the balanced target each label weighs the same.
WITH shared AS (
    SELECT
        (live.left_out_label = candidate.label)::INTEGER AS live_is_right,
        (candidate.left_out_label = candidate.label)::INTEGER AS candidate_is_right,
        CASE WHEN ${is_balanced} THEN 1 / count(*) OVER (PARTITION BY candidate.label) ELSE 1 END AS weight
    FROM ${live} AS live
    JOIN ${candidate} AS candidate ON candidate.sample_id = live.sample_id
    WHERE live.left_out_label IS NOT NULL AND candidate.left_out_label IS NOT NULL
)
SELECT
    count(*) AS sample_count,
    sum(weight * live_is_right) / sum(weight) AS live_accuracy,
    sum(weight * candidate_is_right) / sum(weight) AS candidate_accuracy,
    -- McNemar's standard error of the difference.
    sqrt(sum(weight * weight * abs(live_is_right - candidate_is_right))) / sum(weight) AS error
FROM shared

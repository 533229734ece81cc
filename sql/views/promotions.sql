-- One row per period in which a version was live.
SELECT
    model_version,
    decided_at AS live_from,
    lead(decided_at) OVER (ORDER BY decision_id) AS live_until,
    action,
    reason,
    previous_version,
    decision_id
FROM stored.promotions
WHERE action <> 'decline'
ORDER BY decision_id

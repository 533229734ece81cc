-- One row per model version.
WITH decisions AS MATERIALIZED (
    SELECT * FROM stored.promotions
),
mentions AS (
    SELECT model_version, decision_id, false AS is_demotion
    FROM decisions
    WHERE action <> 'decline'
    UNION ALL
    SELECT previous_version, decision_id, true
    FROM decisions
    WHERE action = 'rollback' OR (action = 'promote' AND model_version < previous_version)
),
standing AS (
    SELECT model_version, arg_max(is_demotion, decision_id) AS is_rolled_back
    FROM mentions
    GROUP BY model_version
),
refusals AS (
    SELECT model_version, reason AS declined_because
    FROM decisions
    QUALIFY decision_id = max(decision_id) OVER (PARTITION BY model_version) AND action = 'decline'
)
SELECT
    model_version,
    model_version IS NOT DISTINCT FROM (
        SELECT arg_max(model_version, decision_id) FROM decisions WHERE action <> 'decline'
    ) AS is_live,
    versions.* EXCLUDE (model_version),
    coalesce(is_rolled_back, false) AS is_rolled_back,
    declined_because
FROM stored.models AS versions
LEFT JOIN standing USING (model_version)
LEFT JOIN refusals USING (model_version)
ORDER BY model_version

-- One row per model version, in short.
SELECT
    model_version AS version,
    CASE
        WHEN is_live THEN 'live'
        WHEN is_rolled_back THEN 'rolled back'
        WHEN declined_because IS NOT NULL THEN 'declined'
        ELSE ''
    END AS standing,
    k,
    CASE WHEN metric = 'minkowski' THEN printf('minkowski %g', p) ELSE metric END AS metric,
    CASE WHEN log THEN 'log, ' ELSE '' END || scaler AS scaler,
    weights || CASE WHEN balanced THEN ', balanced' ELSE '' END AS weights,
    coalesce(printf('%.1f%%', 100 * accuracy), 'too few rows') AS accuracy,
    sample_count AS samples,
    strftime(trained_at, '%Y-%m-%d %H:%M') AS trained
FROM models
ORDER BY model_version

-- One row per feature: its statistics over the training rows.
-- `strips` holds the rows: (feature, strip, label, measurements), a list of values for a run of one label.
WITH cells AS (
    SELECT feature, unnest(measurements) AS value FROM strips
)
SELECT
    -- Rounding must not give a constant feature a spread.
    CASE WHEN min(value) = max(value) THEN min(value) ELSE favg(value) END AS mean,
    CASE WHEN min(value) = max(value) THEN 0 ELSE stddev_pop(value) END AS stddev,
    min(value) AS min,
    max(value) AS max,
    coalesce(min(CASE WHEN value > 0 THEN value END), 0) AS least_positive
FROM cells
GROUP BY feature
ORDER BY feature

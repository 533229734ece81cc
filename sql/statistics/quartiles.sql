-- One row per feature: its median and interquartile range over the training rows.
WITH cells AS (
    SELECT feature, unnest(measurements) AS value FROM strips
),
quartiles AS (
    SELECT feature, quantile_cont(value, [0.25, 0.5, 0.75]) AS at_quarter
    FROM cells
    GROUP BY feature
)
SELECT
    at_quarter[2] AS median,
    at_quarter[3] - at_quarter[1] AS range
FROM quartiles
ORDER BY feature

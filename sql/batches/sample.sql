-- One row per sampled point and label of a relation. Which they are does not depend on the order of its rows.
WITH points AS (
    SELECT list_value(${features}) AS measurements, ${label} AS label FROM ${rows}
)
SELECT measurements, label, count(*) AS copies
FROM points
GROUP BY measurements, label
ORDER BY hash(measurements, label), measurements, label
LIMIT ${limit}

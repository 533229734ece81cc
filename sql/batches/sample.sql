-- One row per sampled row of a relation. Which rows those are does not depend on their order.
WITH numbered AS (
    SELECT list_value(${features}) AS measurements, ${label} AS label, count(*) AS copies
    FROM ${rows}
    GROUP BY ALL
    ORDER BY hash(measurements, label), measurements, label
    LIMIT ${limit}
)
SELECT measurements, label, copies FROM numbered

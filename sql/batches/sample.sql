-- One row per sampled row of a relation: its measurements as a list, and its label.
SELECT list_value(${features}) AS measurements, ${label} AS label
FROM ${rows}
ORDER BY hash(source_row, ${features})
LIMIT ${limit}

-- One row per training sample, by id: the number of its group, which no row order changes.
-- A sample without a value in the grouping column is a group of its own.
SELECT
    dense_rank() OVER (
        ORDER BY ${column}, CASE WHEN ${column} IS NULL THEN row(label, ${features}, sample_id) END
    ) - 1 AS number
FROM training_samples
ORDER BY sample_id

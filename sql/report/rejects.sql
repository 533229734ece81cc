-- One row per batch and column with rejected rows, the largest first, with its first reject as an example.
SELECT
    batch_id,
    source_file,
    count(*) AS count,
    min(source_row) AS source_row,
    arg_min(reason, source_row) AS reason
FROM rejects
GROUP BY batch_id, source_file, column_name
ORDER BY count DESC, batch_id DESC, source_row
LIMIT ${limit}

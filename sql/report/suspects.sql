-- One row per sample at the top of suspect_labels, with the count of them all.
WITH suspects AS MATERIALIZED (
    SELECT sample_id, suggested_label, suspicion, source_id, label, source_file, source_row FROM stored.suspects
)
SELECT *, (SELECT count(*) FROM suspects) AS total
FROM suspects
ORDER BY suspicion DESC, sample_id
LIMIT ${limit}

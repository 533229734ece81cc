-- One row of `refusals` per incoming row whose id an earlier batch has. In an update, a row with other
-- values is kept, and the samples of that id which the file does not repeat are `retiring`.
CREATE OR REPLACE TEMP TABLE known AS
SELECT sample_id, batch_id, source_id, struct_pack(label, ${features}) AS fields
FROM stored.current_samples
WHERE source_id IN (SELECT source_id FROM incoming) AND NOT list_contains(${replaces}, batch_id);

CREATE OR REPLACE TEMP TABLE clashes AS
WITH offered AS (
    SELECT source_row, source_id, struct_pack(label, ${features}) AS fields FROM incoming
),
by_id AS (
    SELECT source_id, min(sample_id) AS sample_id FROM known GROUP BY ALL
),
by_values AS (
    SELECT source_id, fields, min(sample_id) AS sample_id FROM known GROUP BY ALL
)
SELECT
    offered.*,
    coalesce(by_values.sample_id, by_id.sample_id) AS sample_id,
    by_values.sample_id IS NULL AS is_conflict
FROM offered
JOIN by_id USING (source_id)
LEFT JOIN by_values USING (source_id, fields);

INSERT INTO refusals
SELECT
    source_row,
    CASE
        WHEN is_conflict THEN printf('sample %d has this id with other values; --update replaces it', sample_id)
        ELSE printf('already ingested as sample %d', sample_id)
    END,
    is_conflict
FROM clashes
WHERE NOT (is_conflict AND ${is_update});

INSERT INTO retiring
SELECT sample_id
FROM known
ANTI JOIN clashes USING (source_id, fields)
WHERE ${is_update} AND source_id IN (SELECT source_id FROM clashes WHERE is_conflict);

-- One row per incoming row that matches, by one key, a sample that is replaced or retired and still unmatched.
-- Rows with equal keys pair off in the order of their files.
INSERT INTO descents
WITH offered AS (
    SELECT source_row, ${key} AS matched_on
    FROM incoming
    WHERE source_row NOT IN (SELECT source_row FROM descents UNION ALL SELECT source_row FROM refusals)
),
leaving AS (
    SELECT sample_id, first_sample_id, batch_id, source_row, ${key} AS matched_on
    FROM stored.current_samples
    WHERE (list_contains(${replaces}, batch_id) OR sample_id IN (SELECT sample_id FROM retiring))
        AND sample_id NOT IN (SELECT sample_id FROM descents)
),
new AS (
    SELECT *, row_number() OVER (PARTITION BY matched_on ORDER BY source_row) AS occurrence FROM offered
),
old AS (
    SELECT *, row_number() OVER (PARTITION BY matched_on ORDER BY batch_id, source_row) AS occurrence FROM leaving
)
SELECT new.source_row, old.sample_id, old.first_sample_id, ${is_unchanged}
FROM new
JOIN old USING (matched_on, occurrence)

-- One row per delivered file, as its latest ledger entry has it.
-- The entries are read once, so a batch that is published during a query is seen whole or not at all.
WITH entries AS MATERIALIZED (
    SELECT * FROM stored.entries
),
latest AS MATERIALIZED (
    SELECT * REPLACE (
        CASE
            WHEN batch_id IN (SELECT batch_id FROM entries WHERE state = 'dismissed') THEN 'dismissed'
            ELSE state
        END AS state
    )
    FROM entries
    WHERE entries.state <> 'dismissed'
    QUALIFY entry = max(entry) OVER (PARTITION BY batch_id)
),
replacements AS (
    SELECT unnest(replaces) AS old_id, batch_id AS new_id
    FROM latest
    WHERE state = 'published'
    UNION ALL
    -- A file that did not get in, and then came again mended.
    SELECT old.batch_id, new.batch_id
    FROM latest AS old
    JOIN latest AS new ON new.kind = old.kind AND new.source_file = old.source_file AND new.entry > old.entry
    WHERE old.state IN ('held', 'failed')
        AND new.state = 'published'
        AND (old.state = 'failed' OR new.rows_read = old.rows_read OR len(new.replaces) > 0)
),
successors AS (
    SELECT old_id AS batch_id, min(new_id) AS replaced_by FROM replacements GROUP BY old_id
)
SELECT
    batch_id,
    kind,
    source_file,
    CASE WHEN replaced_by IS NULL THEN state ELSE 'replaced' END AS state,
    rows_read,
    rows_accepted,
    rows_rejected,
    rows_unfamiliar,
    rows_conflicting,
    model_version,
    message,
    replaces,
    replaced_by,
    recorded_at,
    sheet,
    inbox_path,
    features,
    content_hash,
    entry,
    printf('batches/%06d', entry) AS folder
FROM latest
LEFT JOIN successors USING (batch_id)
ORDER BY batch_id

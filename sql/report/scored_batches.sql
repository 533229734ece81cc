-- One row per scoring among the newest of a ledger, until there are enough of them or of their rows.
WITH counted AS (
    SELECT
        entry,
        model_version,
        rows_accepted,
        sum(rows_accepted) OVER (ORDER BY entry DESC) - rows_accepted AS newer_rows
    FROM ${ledger}
    WHERE kind = 'unlabeled' AND state = 'published' AND entry < ${before}
)
SELECT entry, model_version, rows_accepted
FROM counted
WHERE newer_rows < ${rows}
ORDER BY entry DESC
LIMIT ${batches}

-- One row per sample of a current batch that no update has retired, as it was ingested.
WITH ledger AS MATERIALIZED (
    SELECT batch_id, state FROM batches WHERE kind = 'labeled'
),
retired AS (
    SELECT sample_id
    FROM ledger
    JOIN stored.retirements USING (batch_id)
    WHERE state <> 'dismissed'
)
SELECT samples.*
FROM (SELECT batch_id FROM ledger WHERE state = 'published') AS published
JOIN stored.samples AS samples ON samples.batch_id = published.batch_id
ANTI JOIN retired ON retired.sample_id = samples.sample_id

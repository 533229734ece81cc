-- One row per scored row of a current batch, from its latest scoring.
-- The ledger comes first, so its files are listed first: it never names a scoring that the query cannot see.
SELECT history.*
FROM (SELECT entry FROM batches WHERE state = 'published') AS published
JOIN prediction_history AS history ON history.entry = published.entry

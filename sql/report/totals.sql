-- One row: what the ledger holds.
SELECT
    count(*) AS batches,
    count(*) FILTER (is_current AND kind = 'unlabeled') AS scored_batches,
    coalesce(sum(rows_accepted) FILTER (is_current AND kind = 'unlabeled'), 0) AS predictions,
    coalesce(sum(rows_accepted) FILTER (is_current AND kind = 'labeled'), 0) AS labeled_rows,
    coalesce(max(entry) FILTER (is_current AND kind = 'labeled'), 0) AS last_labeled_entry,
    arg_min(features, entry) FILTER (is_current AND kind = 'labeled') AS features
FROM (SELECT *, state = 'published' AS is_current FROM batches)

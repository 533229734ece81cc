-- One row per current batch of one kind: how its sketch overlaps the new file's, which is `sketch`.
-- A full sketch says nothing of the hashes above its last, so only those up to that are compared.
SELECT
    batches.batch_id,
    batches.source_file,
    batches.entry,
    batches.rows_accepted,
    count(*) AS sketch_size,
    max(old.hash) AS last_hash,
    coalesce(sum(old.copies) FILTER (old.copies > 1), 0) / sum(old.copies) AS repeated_share,
    count(*) FILTER (old.hash <= ${ceiling}) AS compared,
    count(*) FILTER (new.copies = old.copies) AS equal,
    count(*) FILTER (new.copies >= old.copies) AS contained
FROM batches
JOIN stored.sketches AS old ON old.entry = batches.entry
LEFT JOIN sketch AS new ON new.hash = old.hash
WHERE batches.kind = ${kind} AND batches.state = 'published'
GROUP BY ALL
ORDER BY batches.batch_id

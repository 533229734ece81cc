-- One row per prediction that is drawn. Unfamiliar ones are drawn apart, so that a few among many still show.
WITH scored AS NOT MATERIALIZED (
    SELECT ${features}, predicted_label AS label, is_unfamiliar, hash(batch_id, source_row) AS entry
    FROM stored.predictions
)
(SELECT * FROM scored WHERE NOT is_unfamiliar ORDER BY entry LIMIT ${familiar})
UNION ALL
(SELECT * FROM scored WHERE is_unfamiliar ORDER BY entry LIMIT ${unfamiliar})
ORDER BY is_unfamiliar, entry

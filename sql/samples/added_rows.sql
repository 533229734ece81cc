-- One row per incoming row whose measurements are not in a batch that the file replaces.
SELECT *
FROM incoming
ANTI JOIN (FROM stored.current_samples WHERE list_contains(${replaces}, batch_id)) USING (${features})

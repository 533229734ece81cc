-- One row per sample that is drawn, about one in `step`. Samples that share an id have the same sample_id here.
SELECT
    CASE WHEN source_id IS NULL THEN hash(sample_id) ELSE hash(source_id) END AS sample_id,
    label,
    ${features}
FROM ${samples} AS samples
WHERE hash(samples.sample_id) % ${step} = 0
ORDER BY samples.sample_id

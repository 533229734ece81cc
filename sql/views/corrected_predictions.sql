-- One row per current prediction and correction that touches it: it lists a neighbor that has since been
-- excluded, or whose label is no longer the one that its model knew.
WITH outdated AS (
    SELECT
        corrections.correction_id,
        corrections.action,
        corrections.new_label,
        corrections.reason,
        known.model_version,
        known.sample_id,
        known.label AS old_label
    FROM corrections
    JOIN stored.model_samples AS known ON known.first_sample_id = corrections.first_sample_id
    WHERE corrections.is_latest AND corrections.new_label IS DISTINCT FROM known.label
),
listed AS (
    SELECT
        batch_id,
        source_file,
        source_row,
        source_id,
        model_version,
        predicted_label,
        vote_fraction,
        generate_subscripts(neighbor_ids, 1) AS rank,
        unnest(neighbor_ids) AS sample_id
    FROM predictions
)
SELECT
    listed.*,
    outdated.correction_id,
    outdated.action,
    outdated.old_label,
    outdated.new_label,
    outdated.reason
FROM listed
JOIN outdated USING (model_version, sample_id)

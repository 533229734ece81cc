-- One row per prediction and listed neighbor. source_id and label are the neighbor's, as the model knew them.
WITH listed AS (
    SELECT
        batch_id,
        source_file,
        source_row,
        source_id AS prediction_source_id,
        model_version,
        generate_subscripts(neighbor_ids, 1) AS rank,
        unnest(neighbor_distances) AS distance,
        unnest(neighbor_ids) AS sample_id
    FROM predictions
)
SELECT
    listed.*,
    neighbor.source_id,
    neighbor.label,
    neighbor.source_file AS neighbor_source_file,
    neighbor.source_row AS neighbor_source_row
FROM listed
JOIN stored.model_samples AS neighbor
    ON neighbor.model_version = listed.model_version AND neighbor.sample_id = listed.sample_id

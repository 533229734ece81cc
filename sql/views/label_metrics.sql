-- One row per model version and label. support counts the held-out samples behind precision and recall.
SELECT * FROM stored.label_metrics

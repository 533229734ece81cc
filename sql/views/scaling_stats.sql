-- One row per model version and feature. mean, stddev, min and max are of the raw training values.
-- The model uses (x - center) / scale, where x is the value's log if is_logged.
SELECT * FROM stored.scaling_stats

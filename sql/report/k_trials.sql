-- One row per k that tuning tried with all the other settings that it chose.
SELECT tried.k, tried.score
FROM tuning_trials AS tried
JOIN (SELECT * FROM tuning_trials WHERE is_chosen) AS chosen USING (metric, p, scaler, log, weights, balanced)
ORDER BY tried.k

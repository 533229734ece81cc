-- One row per setting that tuning tried for a model version, with its leave-one-out score.
SELECT * FROM stored.trials

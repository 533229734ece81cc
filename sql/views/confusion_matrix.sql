-- One row per model version, true label and predicted label that held-out samples had.
SELECT * FROM stored.confusion

-- Late labels are ids and labels without measurements. `incoming` gets one row per label whose id has one
-- set of measurements among the predictions, and `refusals` one row per other label.
CREATE OR REPLACE TEMP TABLE measured AS
SELECT DISTINCT source_id, ${features}
FROM predictions
WHERE source_id IN (SELECT source_id FROM late);

CREATE OR REPLACE TEMP TABLE measurement_counts AS
SELECT source_id, count(*) AS size FROM measured GROUP BY source_id;

INSERT INTO refusals
SELECT
    late.source_row,
    CASE
        WHEN counts.size IS NULL THEN 'the file has no measurements, and no scored row has this id'
        ELSE 'the file has no measurements, and scored rows with this id have different ones'
    END,
    false
FROM late
LEFT JOIN measurement_counts AS counts ON counts.source_id = late.source_id
WHERE counts.size IS DISTINCT FROM 1;

CREATE OR REPLACE TEMP VIEW incoming AS
SELECT late.*, measured.* EXCLUDE (source_id)
FROM late
JOIN measurement_counts AS counts ON counts.source_id = late.source_id AND counts.size = 1
JOIN measured ON measured.source_id = late.source_id;

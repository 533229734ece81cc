-- One row for the live version, and one for a version that was declined, if nothing was decided after that.
WITH latest AS (
    SELECT model_version, action FROM stored.promotions ORDER BY decision_id DESC LIMIT 1
)
SELECT
    models.*,
    (SELECT max(live_from) FROM promotions) AS live_from
FROM models
WHERE is_live OR model_version IN (SELECT model_version FROM latest WHERE action = 'decline')

-- One row per key of the objects in a JSON Lines file, in the order in which they first appear.
WITH objects AS (
    SELECT
        place,
        json_keys(line) AS keys
    FROM (SELECT place, CASE WHEN json_valid(line) THEN line END AS line FROM lines)
),

shapes AS (
    SELECT
        keys,
        min(place) AS place
    FROM objects
    GROUP BY keys
)

SELECT key
FROM shapes, unnest(keys) WITH ORDINALITY AS listed (key, position)
GROUP BY key
ORDER BY min((place, position))

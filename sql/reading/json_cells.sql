-- One row per line of a JSON Lines file: the type and the text of its value at each path, or its fault.
WITH objects AS (
    SELECT
        place,
        CASE WHEN json_valid(line) AND starts_with(line, '{') THEN line END AS object
    FROM lines
)

SELECT
    json_type(coalesce(object, '{}'), ${paths}) AS types,
    json_extract_string(coalesce(object, '{}'), ${paths}) AS texts,
    CASE
        WHEN object IS NULL THEN 'the line is not a JSON object'
        WHEN list_unique(json_keys(object)) < len(json_keys(object)) THEN 'the line has one key twice'
    END AS fault
FROM objects
ORDER BY place

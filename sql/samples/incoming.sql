-- One row per row that the reader accepted, with its label in the one spelling that the workspace uses.
CREATE OR REPLACE TEMP VIEW ${name} AS
SELECT staged.* REPLACE (spellings.label AS label)
FROM ${staged} AS staged
JOIN spellings ON spellings.spelling = staged.label

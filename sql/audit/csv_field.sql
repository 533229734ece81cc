-- One CSV field. A spreadsheet runs text that starts like a formula, so such text gets an apostrophe in front.
-- Text that is a plain number, such as -5, is no formula and stays as it is. Quoting a field with a semicolon
-- or a tab keeps it in one cell where those are the separators.
CREATE OR REPLACE TEMP MACRO csv_number(field) AS coalesce(field, '');

CREATE OR REPLACE TEMP MACRO csv_quoted(field) AS
CASE WHEN regexp_matches(field, '^$|[",;\t\r\n]') THEN '"' || replace(field, '"', '""') || '"' ELSE field END;

CREATE OR REPLACE TEMP MACRO csv_text(field) AS
CASE
    WHEN field IS NULL THEN ''
    WHEN regexp_matches(field, '^([\t\r]|\s*[-+=@＝＋－＠])')
        AND NOT regexp_full_match(field, '[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?')
        THEN csv_quoted('''' || field)
    ELSE csv_quoted(field)
END;

-- One row: how many rows of an earlier file are not in a new one, going by the given columns.
SELECT count(*)
FROM (
    SELECT ${columns} FROM ${old}
    EXCEPT ALL
    SELECT ${columns} FROM ${new}
)

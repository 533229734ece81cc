"""The SQL statements, one job per file."""

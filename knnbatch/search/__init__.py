"""Exact search and the vote. Arrays in, arrays out: nothing here knows of files, DuckDB or Prefect."""

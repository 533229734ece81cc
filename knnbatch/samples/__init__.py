"""Labeled samples: their ingest, their ids and their corrections."""

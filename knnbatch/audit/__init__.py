"""Answers that people can check: explanations and the report."""

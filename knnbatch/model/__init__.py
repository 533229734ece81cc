"""Models: their settings, statistics, tuning, evaluation and versions."""

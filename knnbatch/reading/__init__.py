"""Files as people save them, turned into checked rows and rejects."""

"""Unlabeled batches, scored chunk by chunk on threads or on a Dask cluster."""

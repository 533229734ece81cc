"""Delivered files: their ledger, and the checks that labeled and unlabeled ones share."""

"""Exact k-nearest-neighbors batch classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from knnbatch.errors import DeliveryError, KnnbatchError

if TYPE_CHECKING:
    from knnbatch.estimator import KNNClassifier
    from knnbatch.workspace import Workspace

__all__ = ["DeliveryError", "KNNClassifier", "KnnbatchError", "Workspace"]

# Imported on first use: scikit-learn alone takes a second, which `knnbatch --help` must not pay.
_HOMES = {"KNNClassifier": "knnbatch.estimator", "Workspace": "knnbatch.workspace"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'knnbatch' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

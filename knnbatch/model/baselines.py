"""What a much simpler classifier makes of the same split."""

import numpy as np

from knnbatch.model.rows import Rows


def gaussian_bayes(training: Rows, values: np.ndarray) -> np.ndarray:
    """The labels that scikit-learn's Gaussian naive Bayes gives to raw rows."""
    from sklearn.naive_bayes import GaussianNB

    with np.errstate(all="ignore"):
        return GaussianNB().fit(training.values, training.labels).predict(values)

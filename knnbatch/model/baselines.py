"""What a much simpler classifier makes of the same split."""

import warnings

import numpy as np

from knnbatch.model.rows import Rows
from knnbatch.model.splits import generator, sample

#: scikit-learn passes over all rows for each label. More rows than this would hardly move a mean or variance.
_FITTED_ROWS = 400_000
#: It also holds a number for each row and label.
_CELLS = 1 << 21


def gaussian_bayes(training: Rows, values: np.ndarray, seed: int) -> np.ndarray:
    """The labels that scikit-learn's Gaussian naive Bayes, fitted on ordered rows, gives to raw rows."""
    from sklearn.naive_bayes import GaussianNB

    sizes = training.label_sizes[training.label_sizes > 0]
    fitted = training.part(sample(training, _FITTED_ROWS, generator(seed, "bayes"), evenly=True))
    # It warns of constant features and of labels with one sample, which are no fault here.
    with warnings.catch_warnings(action="ignore"):
        model = GaussianNB(priors=sizes / sizes.sum()).fit(fitted.values, fitted.labels)
        pieces = np.array_split(values, min(len(values), 1 + len(values) * len(sizes) // _CELLS))
        return np.concatenate([model.predict(piece) for piece in pieces])

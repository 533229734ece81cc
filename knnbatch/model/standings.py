"""How the settings of one round of tuning compare, noise considered."""

import numpy as np

#: Scores are averaged over nearby k, under a bell curve of this width in log(k + 1).
_SMOOTHING = 0.4
_USUAL_K = 5
#: In standard errors: the doubt cast on a gain over the usual setting, and the loss worth a simpler one.
_DOUBT, _SIMPLICITY = 1.0, 0.3
#: A space drops out when it is this many standard errors behind.
_BEATEN = 2.5
_ROUNDING = 1e-12


class Standings:
    """`hits` is (spaces, kinds of vote, ks, samples), with the simplest spaces and votes first.

    `weights` (samples,) sum to 1. Samples of one unit are not taken for independent evidence.
    """

    def __init__(self, hits: np.ndarray, ks: np.ndarray, weights: np.ndarray, units: np.ndarray) -> None:
        order = np.argsort(units, kind="stable")
        starts = np.flatnonzero(np.diff(units[order], prepend=-1))
        earned = np.add.reduceat(hits[..., order] * weights[order], starts, axis=-1)
        self.scores = np.minimum(earned.sum(axis=-1), 1.0)

        places = np.log(ks + 1.0)
        bell = np.exp(-0.5 * ((places[:, None] - places) / _SMOOTHING) ** 2)
        # einsum, because BLAS sums in an order that depends on its threads.
        self._earned = np.einsum("kj,svju->svku", bell / bell.sum(axis=1, keepdims=True), earned)
        self._weights = np.add.reduceat(weights[order], starts)
        self._oddness = abs(np.log(ks / _USUAL_K))

        gain, error = self._lead(self._earned, self._earned[0, 0, self._oddness.argmin()])
        self._merit = gain - _DOUBT * error
        self._best_of = [self._earned[space][_highest(merit)] for space, merit in enumerate(self._merit)]
        self._best = self._earned[_highest(self._merit)]

    def contenders(self, most: int) -> list[int]:
        """The spaces that may still be the best, ascending."""
        loss, error = self._lead(self._best, np.array(self._best_of))
        ranked = np.argsort(-self._merit.max(axis=(1, 2)), kind="stable")
        unbeaten = ranked[(loss <= _BEATEN * error + _ROUNDING)[ranked]].tolist()
        return sorted(list(dict.fromkeys([self._simplest_space(), *unbeaten]))[:most])

    def choice(self) -> tuple[int, int, int]:
        """The place of the simplest setting that is about as good as the best."""
        space = self._simplest_space()
        is_close = self._is_close(self._best_of[space], self._earned[space])
        vote = int(is_close.any(axis=1).argmax())
        return space, vote, int(np.where(is_close[vote], self._oddness, np.inf).argmin())

    def _simplest_space(self) -> int:
        return int(self._is_close(self._best, np.array(self._best_of)).argmax())

    def _is_close(self, best: np.ndarray, others: np.ndarray) -> np.ndarray:
        loss, error = self._lead(best, others)
        return loss <= _SIMPLICITY * error + _ROUNDING

    def _lead(self, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The difference in score on the same samples, and its standard error."""
        differences = one - other
        lead = differences.sum(axis=-1)
        return lead, np.sqrt(((differences - lead[..., None] * self._weights) ** 2).sum(axis=-1))


def _highest(merit: np.ndarray) -> tuple[np.intp, ...]:
    return np.unravel_index(merit.argmax(), merit.shape)

"""The exceptions that knnbatch raises for faults that its user can mend."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knnbatch.batches.outcome import Outcome


class KnnbatchError(ValueError):
    """A refusal. Its message names the place, the cause and the next step; trying again cannot help."""


class PassingError(KnnbatchError):
    """A fault that may pass, such as a full disk or a file still being written. Trying again can help."""


class DeliveryError(KnnbatchError):
    """Some files were not published. The others were: `outcomes` has them all."""

    def __init__(self, outcomes: "list[Outcome]") -> None:
        super().__init__(outcomes)
        self.outcomes = outcomes

    def __str__(self) -> str:
        return "\n".join(str(outcome) for outcome in self.outcomes if not outcome.is_ok)

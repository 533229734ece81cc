"""The one exception that knnbatch raises for a fault that its user can mend."""


class KnnbatchError(ValueError):
    """A refusal. Its message names the place, the cause and the next step; trying again cannot help."""

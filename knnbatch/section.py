"""The base of every table in knnbatch.toml."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Unknown keys are refused, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

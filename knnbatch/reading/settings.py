"""The settings that say how files are read."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from knnbatch.section import Section

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class Reading(Section):
    """`[reading]`: how a file is laid out. What is not set is read from the file itself."""

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    columns: tuple[str, ...] | None = None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        separator = _SEPARATOR_NAMES.get(given.lower(), given)
        if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n\0':
            raise ValueError("must be one punctuation mark, or tab, space, comma, semicolon or pipe")
        return separator


class Column(Section):
    """`[columns.NAME]`."""

    aliases: tuple[str, ...] = ()
    missing: tuple[str | float, ...] = ()
    min: float | None = None
    max: float | None = None


class Labels(Section):
    """`[labels]`."""

    aliases: dict[str, str] = Field(default_factory=dict)
    missing: tuple[str, ...] = ("NA", "N/A", "#N/A", "NaN", "NULL", "?")


class SourceRule(Reading):
    """`[[sources]]`: what holds for the files whose names match a pattern."""

    pattern: str
    factors: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field(default_factory=dict)


class FileSettings(Section):
    """Everything in knnbatch.toml that the reader needs."""

    label: str | None = None
    id: str | None = None
    features: tuple[str, ...] | None = None
    reading: Reading = Reading()
    columns: dict[str, Column] = Field(default_factory=dict)
    labels: Labels = Labels()
    sources: tuple[SourceRule, ...] = ()

"""The settings that say how files are read."""

from typing import Literal

from pydantic import Field

from knnbatch.section import Section


class Reading(Section):
    """`[reading]`: how a file is laid out. What is not set is read from the file itself."""

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
    columns: tuple[str, ...] | None = None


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
    factors: dict[str, float] = Field(default_factory=dict)


class FileSettings(Section):
    """Everything in knnbatch.toml that the reader needs."""

    label: str | None = None
    id: str | None = None
    features: tuple[str, ...] | None = None
    reading: Reading = Reading()
    columns: dict[str, Column] = Field(default_factory=dict)
    labels: Labels = Labels()
    sources: tuple[SourceRule, ...] = ()

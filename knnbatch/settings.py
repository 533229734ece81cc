"""knnbatch.toml."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError, field_validator

from knnbatch.errors import KnnbatchError
from knnbatch.model.options import Options
from knnbatch.reading.settings import FileSettings
from knnbatch.section import Section
from knnbatch.store.files import write_atomically

AnySection = TypeVar("AnySection", bound=Section)


class Scoring(Section):
    """`[scoring]`."""

    chunk_rows: PositiveInt | None = None
    max_listed_neighbors: PositiveInt = 25
    dask_address: str | None = None
    dask_timeout_seconds: PositiveFloat = 20


class Nightly(Section):
    """`[nightly]`."""

    cron: str = "0 2 * * *"
    timezone: str | None = None
    settle_seconds: NonNegativeFloat = Field(default=5, le=3600)
    overdue_hours: PositiveFloat = 36

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError("expected a time zone such as Europe/Helsinki") from None


class Settings(FileSettings):
    """The whole file."""

    training: Options = Field(default_factory=Options)
    scoring: Scoring = Field(default_factory=Scoring)
    nightly: Nightly = Field(default_factory=Nightly)


def load(path: Path) -> Settings:
    """The settings in a file, or the defaults if there is none."""
    try:
        fields = tomllib.loads(_text(path))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise KnnbatchError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return checked(Settings, fields, f"{path}: ")


def remember(path: Path, **fields: Any) -> None:
    """Set top-level keys, keeping the rest of the file and its comments."""
    import tomlkit

    document = tomlkit.parse(_text(path))
    document.update(fields)
    write_atomically(path, tomlkit.dumps(document))


def overlaid(section: AnySection, **given: Any) -> AnySection:
    """A section with the given values in place of its own. None means not given."""
    given = {name: value for name, value in given.items() if value is not None}
    return checked(type(section), {**section.model_dump(exclude_unset=True), **given})


def checked(kind: type[AnySection], fields: dict[str, Any], place: str = "") -> AnySection:
    """Validate fields, with a refusal that names each wrong key."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        faults = [
            ".".join(map(str, fault["loc"]))
            + (
                " is not a known setting"
                if fault["type"] == "extra_forbidden"
                else f" is {fault['input']!r}: {fault['msg'].removeprefix('Value error, ')}"
            )
            for fault in error.errors()
        ]
        raise KnnbatchError(f"{place}{'; '.join(faults)}.") from None


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""

"""What is asked of one file: the settings that hold for it, and the columns to look for."""

import unicodedata
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from knnbatch.reading.names import match_name, name_key, stem
from knnbatch.reading.settings import Column, FileSettings, Reading, SourceRule

DEFAULT_LABELS = ("species", "label", "class")


@dataclass(frozen=True)
class Wanted:
    settings: FileSettings
    file_name: str
    overrides: Reading
    labeled: bool
    id_is_optional: bool

    @cached_property
    def _rules(self) -> list[SourceRule]:
        def plain(name: str) -> str:
            return unicodedata.normalize("NFC", name).casefold()

        name = plain(self.file_name)
        rules = self.settings.sources
        return [
            rule for rule in rules if name == plain(rule.pattern) or fnmatchcase(name, plain(rule.pattern))
        ]

    @cached_property
    def reading(self) -> Reading:
        """Options beat the first rule that matches, which beats later ones and [reading]."""
        layers = [self.settings.reading, *reversed(self._rules), self.overrides]
        given = [(key, getattr(layer, key)) for layer in layers for key in Reading.model_fields]
        return Reading.model_construct(**{key: value for key, value in given if value is not None})

    @cached_property
    def factors(self) -> dict[str, float]:
        return {name: factor for rule in reversed(self._rules) for name, factor in rule.factors.items()}

    @property
    def labels(self) -> tuple[str, ...]:
        """The names that the label column may have, the likeliest first."""
        if not self.labeled:
            return ()
        return DEFAULT_LABELS if self.settings.label is None else (self.settings.label,)

    def column(self, name: str) -> Column:
        """The settings under [columns] for a column."""
        found = match_name(name, self.settings.columns) if self.settings.columns else None
        return Column() if found is None else self.settings.columns[found]

    def spellings(self, name: str) -> tuple[str, ...]:
        return (name, *self.column(name).aliases)

    @cached_property
    def _roles(self) -> dict[str, str]:
        names = (*self.labels, *filter(None, [self.settings.id]), *(self.settings.features or ()))
        return {
            form(spelling): self.labels[0] if name in self.labels else name
            for form in (stem, name_key)
            for name in names
            for spelling in self.spellings(name)
        }

    def meant_by(self, cell: str) -> str | None:
        """The wanted column that a cell might be the header of."""
        return self._roles.get(name_key(cell)) or self._roles.get(stem(cell))

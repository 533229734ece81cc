"""Which column of a file is the label, the id and each feature."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from knnbatch.columns import stored_name
from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.features import default_features
from knnbatch.reading.header import has_number
from knnbatch.reading.names import Names, listed, name_key, shown, words
from knnbatch.reading.wanted import Wanted


@dataclass(frozen=True)
class Mapping:
    """How a file is read. `notices` say what was chosen, left out or converted."""

    label: str | None
    id: str | None
    features: tuple[str, ...]
    carried: tuple[str, ...]
    sheet: str | None
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Place:
    """A column's name here, and its place in the file."""

    name: str
    at: int


class Roles:
    """The columns of one header, each given its part."""

    def __init__(self, names: Sequence[str], wanted: Wanted) -> None:
        self._names, self._wanted = names, wanted
        self._index = Names(names)
        self._taken: dict[int, str] = {}
        self.notices: list[str] = []
        settings = wanted.settings
        features = settings.features or ()
        label = self._label_name()
        asked = [*filter(None, [label, settings.id]), *features]
        if twice := [name for name, count in Counter(name.casefold() for name in asked).items() if count > 1]:
            raise KnnbatchError(
                f"The column {shown(twice[0])} is named twice among the label, the id and the features. "
                "Give it one part."
            )
        # Names that agree in their unit go first, so that `length` cannot take the column of `length_mm`.
        found = {name: self._find(name, any_unit=False) for name in asked}
        found = {name: place or self._find(name, any_unit=True) for name, place in found.items()}
        self.label = found[label] if label else None
        self.id = found[settings.id] if settings.id else None
        self.features = [place for name in features if (place := found[name])]
        self._refuse_missing([name for name in features if not found[name]])

    def _label_name(self) -> str | None:
        wanted = self._wanted
        if len(wanted.labels) < 2:
            return wanted.labels[0] if wanted.labels else None
        others = {name_key(name) for name in (wanted.settings.id or "", *(wanted.settings.features or ()))}
        names = [name for name in wanted.labels if name not in others]
        present = [name for name in names if self._index.closest(*wanted.spellings(name), any_unit=False)]
        if not present:
            raise self._missing(
                "no column named species, label or class", "Name the label's column with --label"
            )
        if present[1:]:
            self.notices.append(
                f"Took {shown(present[0])} as the label, not {listed(present[1:])}; see --label."
            )
        own = self._index.closest(present[0], any_unit=False)
        return self._names[own[0]] if own else present[0]

    def _find(self, name: str, any_unit: bool) -> Place | None:
        places = self._index.closest(*self._wanted.spellings(name), taken=self._taken, any_unit=any_unit)
        if len(places) > 1:
            which = " and ".join(f"{shown(self._names[at])} (column {at + 1})" for at in places[:5])
            raise KnnbatchError(f"More than one column could be {shown(name)}: {which}. Rename all but one.")
        if not places:
            return None
        self._taken[places[0]] = name
        return Place(name, places[0])

    def _refuse_missing(self, features: list[str]) -> None:
        wanted, settings = self._wanted, self._wanted.settings
        alias = "or give the file's name for it as an alias under [columns.NAME] in knnbatch.toml"
        if wanted.labeled and not self.label:
            raise self._missing(
                f"no label column {shown(wanted.labels[0])}", f"Name it with --label, {alias}"
            )
        if features and not self.features and self.label and self.id:
            self.notices.append(
                f"It has none of the features ({listed(features)}), so it gives labels by id."
            )
        elif features:
            raise self._missing(f"no column {listed(features)}", f"Add or rename the column, {alias}")
        if settings.id and not self.id:
            if wanted.labeled and not wanted.id_is_optional:
                raise self._missing(f"no id column {shown(settings.id)}", f"Name it with --id, {alias}")
            self.notices.append(f"It has no column {shown(settings.id)}, so its rows have no id.")

    def _missing(self, what: str, remedy: str) -> KnnbatchError:
        names = [name for name in self._names if name]
        hint = ""
        if has_number(names):
            hint = " If it has no header, name its columns with --columns A,B,C."
        elif len(names) == 1:
            hint = (
                " If that is several columns, name the mark between them with --separator, or take off any"
                " quotes around whole lines."
            )
        return KnnbatchError(f"It has {what}. Its columns are {listed(names) or 'unnamed'}. {remedy}.{hint}")

    def choose_features(self, sample: Sequence[pa.Array]) -> None:
        aliases = {
            name_key(alias): name
            for name, column in self._wanted.settings.columns.items()
            for alias in column.aliases
        }
        names = [aliases.get(name_key(name), name) for name in self._names]
        places, notices = default_features(names, sample, self._free())
        counts = Counter(names[at].casefold() for at in places)
        if twice := [names[at] for at in places if counts[names[at].casefold()] > 1]:
            raise KnnbatchError(f"More than one column is called {shown(twice[0])}. Rename all but one.")
        self.features = [Place(names[at], at) for at in places]
        self._taken |= {at: names[at] for at in places}
        self.notices += notices

    def _free(self) -> list[int]:
        return [at for at in range(len(self._names)) if at not in self._taken]

    def carried(self, sample: Sequence[pa.Array], is_whole: bool) -> list[Place]:
        """The other columns, named in lower case with underscores. Blank ones without a name are dropped."""
        features = self._wanted.settings.features or [feature.name for feature in self.features]
        used = {stored_name(name).lower() for name in features}
        carried = []
        for at in self._free():
            if not self._names[at] and is_whole and not arrays.filled(arrays.trimmed(sample[at])).any():
                continue
            name = plain = stored_name("_".join(words(self._names[at], camel=False)) or f"column_{at + 1}")
            number = 1
            while name in used:
                number += 1
                name = f"{plain}_{number}"
            used.add(name)
            carried.append(Place(name, at))
        return carried

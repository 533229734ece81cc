"""When two column names mean the same column."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache

from knnbatch.reading.units import unit_named

_WORD_START = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z])")


def cleaned(name: str) -> str:
    """A header on one line, with single spaces and no invisible marks."""
    spaced = " ".join(unicodedata.normalize("NFC", name).split())
    return "".join(sign for sign in spaced if unicodedata.category(sign) not in ("Cc", "Cf", "Cs")).strip()


@lru_cache(1 << 16)
def words(name: str, camel: bool = True) -> tuple[str, ...]:
    """The words of a name, in lower case. With `camel`, `netID` is two."""
    name = unicodedata.normalize("NFKC", cleaned(name))
    name = re.sub("([%#])", r" \1 ", _WORD_START.sub(" ", name) if camel else name).replace("°", " °")
    kept = (sign if sign in "%#°" or unicodedata.category(sign)[0] in "LMN" else " " for sign in name)
    return tuple("".join(kept).lower().split())


def name_key(name: str) -> str:
    """What is left of a name without its case, spacing and punctuation."""
    return "".join(words(name)).casefold() or cleaned(name)


@lru_cache(1 << 16)
def split_unit(name: str) -> tuple[str, str | None]:
    """The key of a name without its unit, and that unit: `Length (CM)` gives `length` and `cm`."""
    *stem, last = words(name) or ("",)
    unit = unit_named(last) if stem else None
    if unit is None:
        return name_key(name), None
    if len(stem) > 1 and stem[-1] == "in":
        stem.pop()
    return "".join(stem).casefold(), unit


def stem(name: str) -> str:
    return split_unit(name)[0]


def unit_of(name: str) -> str | None:
    return split_unit(name)[1]


_FROM_STRICT_TO_LOOSE: tuple[Callable[[str], object], ...] = (
    cleaned,
    lambda name: cleaned(name).casefold(),
    name_key,
    split_unit,
    stem,
)


class Names:
    """Names among which others are looked up."""

    def __init__(self, names: Sequence[str]) -> None:
        self._places: list[dict[object, list[int]]] = [defaultdict(list) for _ in _FROM_STRICT_TO_LOOSE]
        for place, name in enumerate(names):
            for form, places in zip(_FROM_STRICT_TO_LOOSE, self._places, strict=True):
                if name:
                    places[form(name)].append(place)

    def closest(self, *spellings: str, taken: Container[int] = (), any_unit: bool = True) -> list[int]:
        """The places of the names most like one of the spellings. More than one is a doubt."""
        forms = list(zip(_FROM_STRICT_TO_LOOSE, self._places, strict=True))
        for form, places in forms if any_unit else forms[:-1]:
            for spelling in spellings:
                if found := [place for place in places.get(form(spelling), ()) if place not in taken]:
                    return found
        return []


def match_name(name: str, candidates: Iterable[str]) -> str | None:
    """The one candidate that a name means, whatever its case, spacing and punctuation.

    A unit may be left out on either side, but two different units never match.
    """
    candidates = list(candidates)
    found = [candidates[place] for place in Names(candidates).closest(name)]
    if len(found) != 1 or len({unit_of(name), unit_of(found[0])} - {None}) > 1:
        return None
    return found[0]


def listed(names: Iterable[str], most: int = 30) -> str:
    """Names for a message."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shown(name) for name in names[:most]) + more


def shown(text: str) -> str:
    """A user's text for a message: quoted, short and free of control characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")

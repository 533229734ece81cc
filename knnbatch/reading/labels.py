"""When two spellings are one label."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection

from knnbatch.reading.names import cleaned, listed, shown
from knnbatch.reading.settings import Labels


def label_key(text: str) -> str:
    """What is left of a label without its case, spacing, Unicode form, stray quotes and closing period."""
    key = cleaned(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())).strip('"')
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def unify(
    counts: dict[str, int], known: Collection[str], settings: Labels
) -> tuple[dict[str, str], list[str]]:
    """The label of each spelling, and a notice for each label that was spelt in another way.

    A known label keeps its spelling. A new one takes that of its alias, else the most frequent.
    """
    aliases = {label_key(spelling): label.strip() for spelling, label in settings.aliases.items()}
    spelt = {label_key(label): label for label in sorted(aliases.values(), reverse=True)}
    spelt |= {label_key(label): label for label in sorted(known, reverse=True)}
    groups = defaultdict(list)
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        groups[_followed(label_key(spelling), aliases)].append(spelling)
    labels: dict[str, str] = {}
    notices = []
    for key, spellings in sorted(groups.items()):
        label = spelt.get(key) or unicodedata.normalize("NFC", " ".join(spellings[0].split()))
        labels |= dict.fromkeys(spellings, label)
        if others := [spelling for spelling in spellings if spelling != label]:
            rows = sum(counts[spelling] for spelling in others)
            notices.append(
                f"Read {listed(others)} as the label {shown(label)} ({rows:,} row{'s' * (rows != 1)})."
            )
    return labels, notices


def _followed(key: str, aliases: dict[str, str]) -> str:
    """The end of a chain of aliases. A circle ends at its first key by name."""
    seen: list[str] = []
    while key in aliases and key not in seen:
        seen.append(key)
        key = label_key(aliases[key])
    return min(seen[seen.index(key) :]) if key in seen else key

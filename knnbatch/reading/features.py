"""Which columns are measurements, when the user has not said."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from knnbatch.errors import KnnbatchError
from knnbatch.reading import arrays
from knnbatch.reading.names import listed, name_key, shown, unit_of, words
from knnbatch.reading.notation import unit_in_cells
from knnbatch.reading.numbers import Notation, to_floats

# A "likely" column is asked about too, unless there is no other that could be the feature.
Verdict = Literal["take", "likely", "ask", "leave", "text"]


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# As the last word of a name, these make it an id, a code or a date.
_IDENTIFYING = _set(
    "id ids uid uuid key code codes no nr nro num # idx tag barcode serial date year yr month week timestamp "
    "kod kode nummer numero número löpnr datum fecha jahr år año ano anno année annee jaar vuosi rok "
    "код номер год дата 编号 番号 年 年份 年度 번호 연도 년도 코드"
)
# As a whole name these say where, when or how a sample was taken. Within a name they raise a doubt.
_CIRCUMSTANCES = _set(
    "index row rowid obs observation record number sample specimen individual fish subject case patient "
    "station site stratum region lake river location plot transect zone net haul tow trip cruise vessel "
    "gear crew observer survey batch lot replicate rep group fold sex gender maturity stage type category "
    "status flag season quarter day doy hour time zip join species label class unnamed"
)
_MEASURES = _set(
    "length len weight wt mass height width depth girth diameter radius perimeter area volume size age "
    "temperature temp ratio count thickness tl fl sl längd vikt länge gewicht pituus paino longueur poids "
    "longitud peso lengde vekt длина вес масса 길이 무게 体长 体重 体長"
)
_GLUED = re.compile(
    r"(?<!ac)(?<!lip)(?<!flu)(?<!sol)(?<!liqu)(?<!hum)(?<!turb)(id|nr|no|code|kod|year|år|join|key)$"
)
_ABSENT = r"(?i)^(na|n/a|#n/a|nan|null|none|nd|-+|\?|\.)$"


def default_features(
    names: Sequence[str], sample: Sequence[pa.Array], places: Sequence[int]
) -> tuple[list[int], list[str]]:
    """The places of the measurements among the given places, and notices of what was left out."""
    judged = {place: _judge(names[place], sample[place]) for place in places}

    def having(*verdicts: Verdict) -> list[int]:
        return [place for place, (verdict, _) in judged.items() if verdict in verdicts]

    def reasons(*verdicts: Verdict) -> str:
        found = having(*verdicts)
        named = (
            f"{shown(names[at]) if names[at] else f'column {at + 1}'} {judged[at][1]}" for at in found[:30]
        )
        return "; ".join(named) + (f"; and {len(found) - 30:,} more" if found[30:] else "")

    notices = []
    if having("leave"):
        notices.append(f"Not taken as features: {reasons('leave')}. --features can name them.")
    if not having("take", "ask") and len(only := having("likely")) == 1 and names[only[0]]:
        notices.append(f"Took the only column of numbers as the feature, although {reasons('likely')}.")
        return only, notices
    if having("likely", "ask"):
        candidates = listed(names[place] for place in having("take", "likely", "ask") if names[place])
        raise KnnbatchError(
            f"It is not clear which columns are measurements: {reasons('likely', 'ask')}. "
            f"Name them with --features A,B. The candidates are {candidates}."
        )
    if not having("take"):
        raise KnnbatchError(
            f"It has no column of measurements among {listed(filter(None, names))}"
            f"{' (' + reasons('leave') + ')' if having('leave') else ''}. Name them with --features A,B."
        )
    return having("take"), notices


def _judge(name: str, column: pa.Array) -> tuple[Verdict, str]:
    text = arrays.trimmed(column)
    values = to_floats(column, Notation("decimal", "decimal", unit=unit_of(name) or unit_in_cells(column)))
    values = values[np.isfinite(values)]
    parts = [part for part in words(name) if not part.isdigit()] or [""]
    is_measure = bool(unit_of(name) or _MEASURES.intersection(parts))
    written = int((arrays.filled(text) & ~arrays.matching(text, _ABSENT)).sum())
    if not written:
        return ("leave", "is empty") if name else ("text", "")
    is_whole = bool((values == np.floor(values)).all())
    if parts[-1] in _IDENTIFYING or parts[0] in ("id", "#") or name_key(name) == "yearclass":
        if len(values) * 2 < written:
            return "text", ""
        if is_whole or not is_measure:
            return "leave", "is named like an id, a code or a date"
    if len(values) * 2 <= written and not (is_measure and len(values) * 4 > written):
        digits = int(arrays.matching(text, r"^[<>~]? ?[\d.,]+ ?[\pL\x22]{0,6}$").sum())
        if len(values) * 5 > written or (is_measure and digits * 5 > written):
            return "likely", f"has a number in only {len(values):,} of {written:,} cells"
        return "text", ""
    if is_whole and not is_measure:
        if _is_circumstance("".join(parts)):
            return "leave", "is named like an id, a code or a date"
        if not name and _counts_rows(values):
            return "leave", "numbers the rows"
        if doubt := _doubt(parts, values, text):
            return doubt
    if not name:
        return "ask", "has numbers and no name"
    if written * 2 < len(column):
        return "likely", f"is blank in {1 - written / len(column):.0%} of the rows, which it would reject"
    return "take", ""


def _is_circumstance(key: str) -> bool:
    """Whether a name is one such as `station`, `fishid` or `sample number`."""
    endings = ("", "number", "index", "join", *_IDENTIFYING)
    return any(key.endswith(end) and key.removesuffix(end) in _CIRCUMSTANCES for end in endings)


def _counts_rows(values: np.ndarray) -> bool:
    return len(np.unique(values)) == len(values) and np.ptp(values) < 1.25 * len(values)


def _doubt(parts: list[str], values: np.ndarray, text: pa.StringArray) -> tuple[Verdict, str] | None:
    """Why a column of whole numbers, whose name is not that of a measurement, may be something else."""
    if (_CIRCUMSTANCES | _IDENTIFYING).intersection(parts) or _GLUED.search(parts[-1]):
        return "ask", "may be an id or a code, by its name"
    if values.min() >= 1900 and values.max() <= 2100:
        return "ask", "may hold years"
    if len(values) >= 8 and (_counts_rows(values) or (np.diff(values) == 1).mean() > 0.8):
        return "likely", "may number the rows"
    if arrays.matching(text, r"^0\d+$").any():
        return "ask", "may be a code: it has leading zeros"
    if values.min() >= 100_000 and np.ptp(values) < values.min() / 10:
        return "likely", "may hold tag numbers or dates"
    runs = np.diff(np.flatnonzero(np.diff(values, prepend=np.nan, append=np.nan)))
    if len(runs) > 2 and np.median(runs) >= 5:
        return "likely", "may be a code: it stays the same for many rows at a time"
    return None

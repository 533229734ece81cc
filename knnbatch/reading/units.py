"""The units that a header, a units row or a cell may state."""

import unicodedata

# Unit: (what it measures, its size, its other spellings).
_UNITS = {
    "µm": ("length", 1e-3, "um μm micron microns"),
    "mm": ("length", 1, "millimeter millimeters millimetre millimetres мм 毫米"),
    "cm": ("length", 10, "centimeter centimeters centimetre centimetres см 厘米"),
    "dm": ("length", 100, ""),
    "m": ("length", 1e3, "meter meters metre metres м 米"),
    "km": ("length", 1e6, "kilometers kilometres км"),
    "in": ("length", 25.4, "inch inches"),
    "ft": ("length", 304.8, "feet"),
    "µg": ("mass", 1e-6, "ug μg"),
    "mg": ("mass", 1e-3, "milligram milligrams мг"),
    "g": ("mass", 1, "gr gm gms gram grams gramm grammes г гр 克"),
    "kg": ("mass", 1e3, "kgs kilo kilos kilogram kilograms кг 千克 公斤"),
    "oz": ("mass", 28.349523125, "ounce ounces"),
    "lb": ("mass", 453.59237, "lbs pound pounds"),
    "ml": ("volume", 1, "cm3 мл"),
    "l": ("volume", 1e3, "liter liters litre litres"),
    "mm2": ("area", 1, ""),
    "cm2": ("area", 100, ""),
    "m2": ("area", 1e6, ""),
    "ms": ("time", 1e-3, ""),
    "s": ("time", 1, "sec seconds"),
    "minutes": ("time", 60, ""),
    "hours": ("time", 3600, "hrs"),
    "days": ("time", 86400, ""),
    "months": ("age", 1, ""),
    "years": ("age", 12, "yrs"),
    "%": ("share", 1, "pct percent"),
    "°c": ("celsius", 1, "degc celsius"),
    "°f": ("fahrenheit", 1, "degf fahrenheit"),
}
_SPELLINGS = {spelling: unit for unit, (*_, others) in _UNITS.items() for spelling in (unit, *others.split())}


def unit_named(text: str) -> str | None:
    """The unit that a text such as `CM`, `(grams)` or `in.` names."""
    return _SPELLINGS.get(unicodedata.normalize("NFKC", text).casefold().strip(" ()[]."))


def spellings(unit: str) -> list[str]:
    return [spelling for spelling, named in _SPELLINGS.items() if named == unit]


def factor_between(stated: str, wanted: str) -> float | None:
    """What a value in the stated unit is multiplied by, if the two measure the same thing."""
    (kind, size, _), (wanted_kind, wanted_size, _) = _UNITS[stated], _UNITS[wanted]
    return size / wanted_size if kind == wanted_kind else None

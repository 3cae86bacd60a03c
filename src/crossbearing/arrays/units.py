"""Units of length, and the ways in which people write them."""

import re

from crossbearing.errors import InputError

WAVELENGTH = "wavelength"
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "µm": 1e-6, "km": 1000.0}
METRES |= {"in": 0.0254, "ft": 0.3048, "yd": 0.9144}

_METRE = "met(?:er|re)[sn]?"
_SPELLINGS = {
    "m": f"m|{_METRE}",
    "cm": f"cm|[cz]enti{_METRE}",
    "mm": f"mm|milli{_METRE}",
    "µm": f"[µμu]m|micro{_METRE}|microns?",
    "km": f"km|kilo{_METRE}",
    "in": "in|inch|inches",
    "ft": "ft|feet|foot",
    "yd": "yds?|yards?",
    WAVELENGTH: "wavelengths?|lambdas?|λ|wl",
}
_UNREAD = rf"[dn\ufffd]m|(?:de[cz]i|nano){_METRE}|\w+mètres?|mils|thou|miles?|zoll|pouces?"
# The word "in" is a unit only where it cannot be the preposition.
_MENTION = re.compile(
    rf"(?<![^\W\d_])(?!in\b)({'|'.join([*_SPELLINGS.values(), _UNREAD])})(?![^\W_])"
    r"|(?<=[(\[\d])in\b|(?<=\d )in(?! \w)\b|(?<=\bin )in\b|(?<=[,;|\t])in(?=$|[,;|\t])"
)
# A clause that says nothing but the unit, such as "Sensor positions in mm" or "Units: mm".
_STATEMENT = re.compile(
    r"(?:^|[,;.])\W*(?:(?:(?!of |from |to )[a-z]+ ){0,3}(?:positions?|coordinates?|geometry|array)"
    r"(?: of(?: the)? \w+)?|(?:all )?(?:dimensions|lengths|values|units?))"
    r"(?: are| is)?( in)?\W+([^\W\d]+)[ )\]\"]*(?=$|[,;.:|\t]|(?<= )(?:from|relative) )"
)


def unit_named(text: str) -> str | None:
    """The unit that `text` is a spelling of, brackets aside."""
    text = text.strip("()[] .").lower()
    return next((unit for unit, names in _SPELLINGS.items() if re.fullmatch(names, text)), None)


def checked_unit(text: str, where: str) -> str:
    if unit := unit_named(text):
        return unit
    raise InputError(f"{where}: {text!r} is not a unit; use one of {', '.join(_SPELLINGS)}")


def unit_of_remarks(text: str, name: object) -> str:
    """The unit of a table whose columns state none: metres, unless a remark says nothing else.

    "Positions in mm" and "Units: mm" can mean only one thing. In "Spacing (cm): 16" the unit need
    not be the table's, so any such mention of a unit is refused.
    """
    stated = set()
    mentioned: dict[str, tuple[int, str]] = {}
    for line, remark in enumerate(text.lower().split("\n"), 1):
        said = [found[0] for found in _MENTION.finditer(remark)]
        if unit := unit_named(re.sub(r"^\W*(all )?in |[,;|\t#%]", "", remark)):
            stated.add(unit)
        for found in _STATEMENT.finditer(remark):
            if unit := unit_named(found[2]):
                stated.add(unit)
            if unit or "unit" in found[0] or (found[1] and "array" not in found[0]):
                said.append(found[2])
        mentioned |= {unit_named(word) or word: (line, word) for word in said}
    unit = min(stated, default="m")
    for other, (line, word) in mentioned.items():
        if other != unit:
            raise InputError(
                f"{name}, line {line} mentions {word!r}, which may or may not be the unit of the "
                "positions; state that in the header, as in 'x (mm)', or give `unit=`"
            )
    return unit

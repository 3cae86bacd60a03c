"""What the headings of a table of positions mean."""

import re
from typing import NamedTuple

LATITUDE, LONGITUDE = 3, 4
"""Axes beside x, y and z, which are 0, 1 and 2."""

# A name's axis, sign and rank. Of two columns for one axis, that of lower rank is read.
_AXES = {
    name: (axis, sign, rank)
    for names, axis, sign, rank in (
        ("x east easting", 0, 1, 0),
        ("y north northing", 1, 1, 0),
        ("z up height", 2, 1, 0),
        ("west", 0, -1, 0),
        ("south", 1, -1, 0),
        ("down depth", 2, -1, 1),
        ("elevation elev altitude alt h", 2, 1, 1),
        ("latitude lat", LATITUDE, 1, 0),
        ("longitude lon long lng", LONGITUDE, 1, 0),
    )
    for name in names.split()
}
CHANNEL = {"channel", "chan", "ch"}
NUMBERING = {"sensor", "element", "mic", "microphone", "antenna", "ant", "id", "index", "idx"}
NUMBERING |= {"no", "nr", "num", "number", "station"}
MEASURED = {"gain", "phase", "delay", "weight", "cable", "sensitivity"}
NO_COORDINATE = CHANNEL | NUMBERING | MEASURED | {"name", "label", "serial"}
_FILLERS = {"pos", "position", "coord", "coordinate", "offset", "axis", "location", "loc"}


class Heading(NamedTuple):
    axis: int
    sign: int
    rank: int
    rest: str
    """What else the heading says, which should be a unit."""


def words(heading: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _spaced(heading))


def _spaced(heading: str) -> str:
    heading = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()
    return re.sub(r"\bpos(?=[xyz]\b)|(?<=\b[xyz])pos\b", " ", heading.replace("_", " "))


def coordinate(heading: str) -> Heading | None:
    """The meaning of a heading such as ``X (mm)`` or ``pos_y``, if it names an axis."""
    parts = re.findall(r"[^\W\d]+|[^\s()\[\]/:.,#%-]", _spaced(heading))
    parts = [part for part in parts if part not in _FILLERS | NUMBERING]
    if not parts or parts[0] not in _AXES or len(parts) > 5:
        return None
    axis, sign, rank = _AXES[parts[0]]
    rest = [part for part in dict.fromkeys(parts[1:]) if _AXES.get(part, ())[:2] != (axis, sign)]
    return Heading(axis, sign, rank, " ".join(rest[1:] if rest[1:] and rest[0] == "in" else rest))

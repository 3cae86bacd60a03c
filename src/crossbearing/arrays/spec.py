"""An array from the short text that names it, such as ``ula:4:0.07935m``, or from a file."""

import re
from pathlib import Path

from crossbearing.arrays.geometry import Array, Unit, uca, ula, ura
from crossbearing.arrays.tables import METRES, read_positions
from crossbearing.errors import InputError

FORMS = "ula:10, ula:4:0.08m, uca:5:0.4, uca:5:20cm:cw, kraken:20cm or ura:4x4"
_LENGTH = r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?:mm|cm|m|in)?)"


def parse_array(spec: str | Path) -> Array:
    """The array that `spec` describes.

    Parameters
    ----------
    spec : str or Path
        ``ula:SENSORS[:SPACING]``, ``uca:SENSORS:RADIUS[:cw]``, ``ura:COLUMNSxROWS[:SPACING]``,
        ``kraken:RADIUS`` (five sensors, clockwise), or the name of a table of positions or an
        Acoular XML file. Lengths are wavelengths unless they end in m, cm, mm or in.
    """
    text = "".join(str(spec).lower().split())
    if found := re.fullmatch(rf"ula:(\d{{1,9}})(?::{_LENGTH})?", text):
        spacing, unit = _length(found[2])
        return ula(int(found[1]), spacing, unit=unit)
    if found := re.fullmatch(rf"uca:(\d{{1,9}}):{_LENGTH}(?::(cw|ccw))?", text):
        radius, unit = _length(found[2])
        return uca(int(found[1]), radius, clockwise=found[3] == "cw", unit=unit)
    if found := re.fullmatch(rf"kraken:{_LENGTH}", text):
        radius, unit = _length(found[1])
        return uca(5, radius, clockwise=True, unit=unit)
    if found := re.fullmatch(rf"ura:(\d{{1,9}})[x×](\d{{1,9}})(?::{_LENGTH})?", text):
        spacing, unit = _length(found[3])
        return ura(int(found[1]), int(found[2]), spacing, unit=unit)
    if Path(spec).exists():
        return read_positions(spec)
    raise InputError(f"the array {str(spec)!r} is neither a file nor of a form like {FORMS}")


def _length(text: str | None) -> tuple[float, Unit]:
    if text is None:
        return 0.5, "wavelength"
    number = text.rstrip("mcin")
    suffix = text[len(number) :]
    return (float(number) * METRES[suffix], "m") if suffix else (float(number), "wavelength")

"""An array from the short text that names it, such as ``ula:4:0.07935m``, or from a file."""

import re
from pathlib import Path

from crossbearing.arrays.acoular import read_acoular
from crossbearing.arrays.geometry import Array, Unit, uca, ula, ura
from crossbearing.arrays.response_files import SUFFIXES, is_response_table, read_response
from crossbearing.arrays.tables import read_table
from crossbearing.arrays.units import METRES, WAVELENGTH, checked_unit
from crossbearing.errors import InputError

FORMS = "ula:10, ula:4:0.08m, uca:5:0.4, uca:5:20cm:cw, kraken:20cm, kraken-line:17cm or ura:4x4"
_LENGTH = r"(?P<length>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?P<unit>[^\W\d]*)"


def parse_array(spec: str | Path, *, unit: str | None = None) -> Array:
    """The array that `spec` describes.

    Parameters
    ----------
    spec : str or Path
        ``ula:SENSORS[:SPACING]``, ``uca:SENSORS:RADIUS[:cw]``, ``ura:COLUMNSxROWS[:SPACING]``,
        ``kraken:RADIUS`` (five sensors, clockwise), ``kraken-line:SPACING`` (five along -y), or
        the name of a table of positions or of measured responses, or an Acoular XML file.
        A length may end in its unit.
    unit : str, optional
        The unit of lengths that name none: m, cm, mm, µm, km, in, ft, yd or wavelength. By default
        those in a file are metres and those in a spec wavelengths, but a KrakenSDR's need a unit.
    """
    unit = None if unit is None else checked_unit(unit, "`unit=`")
    text = "".join(str(spec).lower().split())
    if found := re.fullmatch(rf"ula:(\d{{1,9}})(?::{_LENGTH})?", text):
        spacing, kind = _length(found, unit)
        return ula(int(found[1]), spacing, unit=kind)
    if found := re.fullmatch(rf"uca:(\d{{1,9}}):{_LENGTH}(?::(?P<turn>cw|ccw))?", text):
        radius, kind = _length(found, unit)
        return uca(int(found[1]), radius, clockwise=found["turn"] == "cw", unit=kind)
    if found := re.fullmatch(rf"kraken(-line)?:{_LENGTH}", text):
        if not (found["unit"] or unit):
            raise InputError(
                f"the array {text!r} needs a unit: {text}m for metres, as on the KrakenSDR's own "
                f"screen, or {text}wl for wavelengths"
            )
        length, kind = _length(found, unit)
        if found[1]:
            return Array(0 - ula(5, length).positions, kind)
        return uca(5, length, clockwise=True, unit=kind)
    if found := re.fullmatch(rf"ura:(\d{{1,9}})[x×](\d{{1,9}})(?::{_LENGTH})?", text):
        spacing, kind = _length(found, unit)
        return ura(int(found[1]), int(found[2]), spacing, unit=kind)
    if Path(spec).exists():
        return _from_file(Path(spec), unit)
    raise InputError(f"the array {str(spec)!r} is neither a file nor of a form like {FORMS}")


def _length(found: re.Match[str], unit: str | None) -> tuple[float, Unit]:
    own = checked_unit(found["unit"], found[0]) if found["unit"] else None
    if found["length"] is None:
        own = WAVELENGTH
    if own and unit and own != unit:
        raise InputError(f"the array {found[0]!r} is not in {unit}; leave out `unit=`")
    length, unit = float(found["length"] or 0.5), own or unit or WAVELENGTH
    return (length, "wavelength") if unit == WAVELENGTH else (length * METRES[unit], "m")


def _from_file(path: Path, unit: str | None) -> Array:
    suffix = path.suffix.lower()
    if suffix in SUFFIXES or (suffix != ".xml" and is_response_table(path)):
        if unit:
            raise InputError(f"{path} is a measured response, which has no unit; leave out `unit=`")
        return read_response(path)
    if suffix == ".xml":
        positions = read_acoular(path) * METRES.get(unit or "m", 1)
    else:
        positions, unit = read_table(path, unit)
    try:
        return Array(positions + 0.0, "wavelength" if unit == WAVELENGTH else "m")  # without -0.0
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

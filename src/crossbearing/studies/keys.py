"""The keys of a study file, and the check that names a wrong one."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from crossbearing.errors import InputError


class Kind(NamedTuple):
    types: tuple[type, ...]
    description: str


WHOLE = Kind((int,), "a whole number")
NUMBER = Kind((int, float), "one number")
NUMBERS = Kind((int, float, list), "a number or a list of numbers")
COMPLEX = Kind((int, float, str, list), 'a number such as "0.6+0.8j", or a list of them')
POINTS = Kind((str, list), "a name or a list of points")
TEXT = Kind((str,), "text in quotes")
SWITCH = Kind((bool,), "true or false")
LIST = Kind((list,), "a list")
TABLE = Kind((dict,), "a table")

TOP = {
    "version": WHOLE,
    "title": TEXT,
    "trials": WHOLE,
    "seed": WHOLE,
    "unit": TEXT,
    "plot": LIST,
    "device": TEXT,
    "methods": LIST,
    "scene": TABLE,
    "vary": TABLE,
}
SCENE = {
    "array": Kind((str, list), 'text such as "ula:10", or a list of positions'),
    "frequency": NUMBER,
    "speed": NUMBER,
    "azimuth_deg": NUMBERS,
    "separation_deg": NUMBER,
    "elevation_deg": NUMBERS,
    "snr_db": NUMBER,
    "snapshots": WHOLE,
    "power_db": NUMBERS,
    "correlation": NUMBER,
    "constellation": POINTS,
    "gain": COMPLEX,
    "random_phase": SWITCH,
    "carrier_offset": NUMBERS,
    "spread_deg": NUMBERS,
    "spread": TEXT,
    "rays": WHOLE,
    "array_error": NUMBER,
    "phase_error_deg": NUMBER,
    "gain_error_db": NUMBER,
    "coupling_error": NUMBER,
    "position_error": NUMBER,
    "noise_error_db": NUMBER,
}
METHOD = {
    "method": TEXT,
    "label": TEXT,
    "bound": TEXT,
    "count_sources": SWITCH,
    "azimuth_deg": NUMBERS,
    "elevation_deg": NUMBERS,
    "array_error": NUMBER,
    "noise_power": NUMBERS,
    "false_alarm": NUMBER,
    "forward_backward": SWITCH,
    "subarray": WHOLE,
    "search": TABLE,
    "constellation": POINTS,
    "gain": COMPLEX,
    "carrier_offset": SWITCH,
    "spread": TEXT,
    "device": TEXT,
}
SEARCH = {
    "samples": WHOLE,
    "quantile": NUMBER,
    "smoothing": NUMBER,
    "tolerance": NUMBER,
    "max_iterations": WHOLE,
}
VARY = dict.fromkeys(SCENE, Kind((list, dict), "a list of values, or { from, to, step }"))
RANGE = dict.fromkeys(("from", "to", "step"), NUMBER)


def check(
    table: Mapping[str, Any], kinds: Mapping[str, Kind], prefix: str, required: Collection[str] = ()
) -> None:
    """Refuse an unknown key, a missing one, or a value of the wrong kind."""
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"unknown key {prefix}{key}; {_advice(key, kinds)}")
        if type(value) not in kinds[key].types:
            sweeps = prefix == "scene." and isinstance(value, list)
            raise InputError(
                f"{prefix}{key} must be {kinds[key].description}, not {value!r}"
                + ("; values to sweep go under [vary]" if sweeps else "")
            )
    for key in required:
        if key not in table:
            raise InputError(f"the key {prefix}{key} is missing")


def choice(key: str, value: object, choices: Collection[str]) -> str:
    """`value` as one of `choices`, whatever its letter case."""
    name = str(value).strip().lower()
    if name not in choices:
        raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
    return name


def _advice(key: str, kinds: Mapping[str, Kind]) -> str:
    if key in TOP:
        return "it belongs at the top of the file, above the first [table]"
    if key in SCENE:
        return "it belongs under [scene]"
    if close := difflib.get_close_matches(key.lower(), kinds, 1, 0.5):
        return f"did you mean {close[0]}?"
    return f"the keys here are {', '.join(kinds)}"

"""The keys of a study file, and the check that names a wrong one."""

import difflib
from collections.abc import Callable, Collection, Mapping
from types import NoneType
from typing import Any, NamedTuple, get_args, get_type_hints

from crossbearing.errors import InputError
from crossbearing.estimation.narrowband import estimate
from crossbearing.search.cross_entropy import CrossEntropy
from crossbearing.studies.simulation import simulate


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
_BY_TYPE = {int: WHOLE, float: NUMBER, bool: SWITCH, str: TEXT, CrossEntropy: TABLE}
_BY_NAME = {"constellation": POINTS, "gain": COMPLEX}


def _keys_of(function: Callable[..., Any], *left_out: str) -> dict[str, Kind]:
    """The parameters of `function`, each of the kind that its annotation says."""
    kinds = {}
    for name, annotation in get_type_hints(function).items():
        (only, *others) = set(get_args(annotation) or [annotation]) - {NoneType}
        kinds[name] = _BY_NAME.get(name, NUMBERS if others else _BY_TYPE.get(only, NUMBERS))
    return {name: kind for name, kind in kinds.items() if name not in (*left_out, "seed", "return")}


SCENE = _keys_of(simulate, "trials") | {
    "array": Kind((str, list), 'text such as "ula:10", or a list of positions'),
    "separation_deg": NUMBER,
    "pattern": Kind((str, list), "a name, or a list of names"),
    "facing_deg": NUMBERS,
    "coupling": Kind((list,), 'a list of rows of numbers such as "0.1+0.2j"'),
}
METHOD = {"label": TEXT, "bound": TEXT, "count_sources": SWITCH} | _keys_of(
    estimate,
    *("data", "array", "sources", "frequency", "speed"),  # the scene gives these
    *("calibration", "noise_covariance", "history", "threads"),
)
SEARCH = _keys_of(CrossEntropy)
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

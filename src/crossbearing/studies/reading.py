"""A checked study from a TOML file, or from a mapping with the same keys."""

import itertools
import json
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from crossbearing.arrays.geometry import Array, checked_ranges
from crossbearing.arrays.spec import parse_array
from crossbearing.errors import InputError, positive_number, whole_number
from crossbearing.estimation.names import METHODS
from crossbearing.studies import keys
from crossbearing.studies.simulation import MAX_SAMPLES, complex_numbers, simulate
from crossbearing.studies.study import BOUNDS, PANELS, UNITS, Method, Point, Study, describe

VERSION = 1
MAX_TRIALS = 10**10
MAX_ROWS = 100_000  # points times methods


def read_study(study: str | Path | Mapping[str, Any]) -> Study:
    """Read and check a study. A mistake raises `InputError`, which names its key."""
    if isinstance(study, Mapping):
        return _study(study, None)
    path = Path(study)
    with mistakes_in(str(path)):
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"not TOML in UTF-8: {error}") from None
        return _study(table, path)


@contextmanager
def mistakes_in(place: str) -> Iterator[None]:
    """Put `place` in front of the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _study(given: Mapping[str, Any], path: Path | None) -> Study:
    table = json.loads(json.dumps(dict(given), default=_plain))
    if table.get("version", VERSION) != VERSION:
        raise InputError(f"version is {table['version']!r}, but this release reads {VERSION}")
    keys.check(table, keys.TOP, "", required=("trials", "methods", "scene"))
    keys.check(table["scene"], keys.SCENE, "scene.")
    keys.check(table.get("vary", {}), keys.VARY, "vary.")
    vary = {key: _values(key, values) for key, values in table.get("vary", {}).items()}
    methods = _methods(table["methods"], table.get("device", "cpu"))
    rows = len(methods) * math.prod(map(len, vary.values()))
    if rows > MAX_ROWS:
        raise InputError(f"vary and methods give {rows:,} rows of results; at most {MAX_ROWS:,}")

    folder = path.parent if path else Path()
    combinations = (dict(zip(vary, row, strict=True)) for row in itertools.product(*vary.values()))
    points = tuple(_point(table["scene"], varied, folder) for varied in combinations)
    files = [_file(spec, folder) for spec in vary.get("array", [table["scene"].get("array")])]

    trials = whole_number("trials", table["trials"], 1, MAX_TRIALS)
    seed = whole_number("seed", table.get("seed", 0), 0, 2**31 - 1)
    unit = keys.choice("unit", table.get("unit", "deg"), UNITS)
    return Study(
        title=table.get("title", path.stem if path else ""),
        trials=trials,
        seed=seed,
        unit=unit,
        panels=tuple(keys.choice("plot", panel, PANELS) for panel in table.get("plot") or PANELS),
        methods=methods,
        points=points,
        definition={
            "trials": trials,
            "seed": seed,
            "unit": unit,
            "device": table.get("device", "cpu"),
            "methods": table["methods"],
            "scene": table["scene"],
            "vary": [[key, values] for key, values in vary.items()],
            "array": [_contents(parse_array(file)) for file in files if file],
        },
        inputs=tuple(file for file in (path, *files) if file),
    )


def _plain(value: Any) -> Any:
    """What a Python caller may pass, as the value that a file would hold."""
    if isinstance(value, Array):
        if not value.is_isotropic:
            raise InputError(
                "give a response by the keys pattern and coupling, or as a table's file"
            )
        if value.unit == "m":
            raise InputError("give an Array as array.in_wavelengths(frequency), not in metres")
        return value.positions.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, range) else str(value)


def _values(key: str, given: list[Any] | dict[str, Any]) -> list[Any]:
    """The values that one key of [vary] takes, each once, with 5.0 the same as 5."""
    values = _range(f"vary.{key}", given) if isinstance(given, dict) else given
    for value in values:
        keys.check({key: value}, keys.SCENE, "each value of vary.")
    if not values:
        raise InputError(f"vary.{key} has no values")
    whole = (int(each) if isinstance(each, float) and each % 1 == 0 else each for each in values)
    return list({repr(value): value for value in whole}.values())


def _range(key: str, ends: dict[str, Any]) -> list[Any]:
    keys.check(ends, keys.RANGE, f"{key}.", required=keys.RANGE)
    step = positive_number(f"{key}.step", ends["step"])
    steps = (ends["to"] - ends["from"]) / step
    if not 0 <= steps < MAX_ROWS:
        raise InputError(f"{key} must rise from `from` to `to` in under {MAX_ROWS:,} steps")
    return [round(ends["from"] + k * ends["step"], 12) for k in range(int(steps + 1e-9) + 1)]


def _methods(entries: list[Any], device: str) -> tuple[Method, ...]:
    methods = tuple(
        _method(entry if isinstance(entry, dict) else {"method": entry}, f"methods[{n}].", device)
        for n, entry in enumerate(entries, 1)
    )
    if not methods:
        raise InputError('methods is empty; name at least one, as in methods = ["robust"]')
    labels = [method.label for method in methods]
    if len(set(labels)) < len(labels):
        twice = max(labels, key=labels.count)
        raise InputError(f"methods has {twice!r} twice; remove one, or give each its own label")
    return methods


def _method(entry: dict[str, Any], prefix: str, device: str) -> Method:
    keys.check(entry, keys.METHOD, prefix)
    keys.check(entry.get("search", {}), keys.SEARCH, f"{prefix}search.")
    options = dict(entry)
    name = keys.choice(f"{prefix}method", options.pop("method", "sml"), METHODS)
    usual = "uncorrelated" if options.get("uncorrelated") else "stochastic"
    bound = keys.choice(f"{prefix}bound", options.pop("bound", usual), BOUNDS)
    settings = (key if value is True else f"{key}={value}" for key, value in options.items())
    label = options.pop("label", " ".join([name, *settings]))
    count_sources = options.pop("count_sources", False)
    if "gain" in options:
        options["gain"] = complex_numbers(f"{prefix}gain", options["gain"])
    return Method(label, {"method": name, "device": device, **options}, count_sources, bound)


def _contents(array: Array) -> Any:
    return array.positions.tolist() if array.table is None else array.table.digest


def _file(spec: object, folder: Path) -> Path | None:
    """The table of positions that `spec` names, if it names one."""
    return folder / spec if isinstance(spec, str) and (folder / spec).is_file() else None


def _point(fixed: dict[str, Any], varied: dict[str, Any], folder: Path) -> Point:
    scene = fixed | varied
    keys.check(scene, keys.SCENE, "scene.", ("array", "azimuth_deg", "snr_db", "snapshots"))
    with mistakes_in(f"scene with {describe(varied)}" if varied else "scene"):
        spec = scene.pop("array")
        if isinstance(spec, str):  # in this version of the format, a bare radius is in wavelengths
            spec = re.sub(r"(?i)^\s*(kraken\s*:\s*[\d.e+-]+)\s*$", r"\1wl", spec)
        with mistakes_in("array"):
            array = (
                Array(spec) if isinstance(spec, list) else parse_array(_file(spec, folder) or spec)
            )
            coupling = (
                complex_numbers("coupling", scene.pop("coupling")) if "coupling" in scene else None
            )
            array = array.with_response(
                scene.pop("pattern", None), scene.pop("facing_deg", None), coupling
            )
        medium = scene.pop("frequency", None), scene.pop("speed", None)
        wavelength, array = array.wavelength(*medium), array.in_wavelengths(*medium)
        if "range" in scene:
            scene["range"] = checked_ranges(scene["range"], np.shape(scene["range"])) / wavelength
        separation = scene.pop("separation_deg", None)
        whole_number("snapshots", scene["snapshots"], 1, MAX_SAMPLES // array.sensors)
        if "gain" in scene:
            scene["gain"] = complex_numbers("gain", scene["gain"])
        azimuth = simulate(array, **{**scene, "snapshots": 1}).azimuth_deg
        if not azimuth.size:
            raise InputError("azimuth_deg is empty; give at least one source")
        if separation is not None:
            if azimuth.size < 2:
                raise InputError("separation_deg needs two or more sources in azimuth_deg")
            place = np.arange(azimuth.size) - (azimuth.size - 1) / 2
            azimuth = azimuth.mean() + positive_number("separation_deg", separation) * place
    return Point(varied, array, scene | {"azimuth_deg": azimuth}, wavelength)

"""A measured response from a text table, an .npz or .mat file, or a SOFA file."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from crossbearing.arrays.cells import (
    COMMENT,
    TOTAL,
    check_commas,
    padded,
    read_text,
    real_number,
    split_rows,
)
from crossbearing.arrays.geometry import Array
from crossbearing.errors import InputError
from crossbearing.limits import MAX_TABLE_ENTRIES

SUFFIXES = ".npz", ".mat", ".sofa"
_MOST_BYTES = 2**26  # of a text table
_AXES = {
    "azimuth_deg": r"(az|azimuth|angle)(deg|degrees)?",
    "elevation_deg": r"(el|elev|elevation)(deg|degrees)?",
    "frequency": r"(f|freq|frequency)(?P<prefix>[kmg])?(hz)?",
}
_PARTS = {
    "re": "re|real|i",
    "im": "im|imag|imaginary|q",
    "db": "gaindb|magdb|db",
    "deg": "phasedeg|deg",
}
_FILLER = r"(?:ch|channel|sensor|ant|antenna|element)?"


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower().replace("°", "deg"))


def _meaning(heading: str) -> tuple[str, int] | None:
    """An axis with its power of ten, or a part of the response with its sensor's number."""
    name = _plain(heading)
    for axis, pattern in _AXES.items():
        if found := re.fullmatch(pattern, name):
            return axis, {"k": 3, "m": 6, "g": 9}.get(found.groupdict().get("prefix") or "", 0)
    if len(numbers := re.findall(r"\d+", name)) == 1:
        for part, pattern in _PARTS.items():
            if re.fullmatch(rf"{_FILLER}({pattern}){_FILLER}", name.replace(numbers[0], "")):
                return part, int(numbers[0])
    return None


def is_response_table(path: Path) -> bool:
    """Whether a line near the top names an azimuth and the parts of a response."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        top = file.read(1 << 16).lower().split("\n")[:50]
    parts = r"(re|real|phase\W*_?deg\W*|\bi)[_ ]?(ch)?\d|\d[_ ]?(re|real|phase|i)(\b|_)"
    return any(
        re.search(r"\b(az|angle)", line) and len(re.findall(parts, line)) > 1 for line in top
    )


def read_response(path: Path) -> Array:
    """See docs/antennas.md for the layouts."""
    reader = {".npz": _npz, ".mat": _matlab, ".sofa": _sofa}.get(path.suffix.lower(), _text)
    try:
        return Array.measured(**reader(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, NotImplementedError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a table of responses: {error}") from None


def _text(path: Path) -> dict[str, Any]:
    rows = split_rows(read_text(path, _MOST_BYTES), path, real_number)
    rows = [
        (line, [cells[0].lstrip("#% "), *cells[1:]])
        if any(map(_meaning, cells[1:]))
        else (line, cells)
        for line, cells in rows
    ]
    top = next(
        (n for n, (_, cells) in enumerate(rows) if ("azimuth_deg", 0) in map(_meaning, cells)), None
    )
    if top is None:
        raise InputError(
            "no column is headed azimuth_deg; the others are re0, im0, re1, im1 and so on"
        )
    headings = rows[top][1]
    body = [
        row
        for row in rows[top + 1 :]
        if not (COMMENT.match(row[1][0]) or TOTAL.fullmatch(row[1][0]) or row[1] == headings)
    ]
    if long := [line for line, cells in body if any(map(real_number, cells[len(headings) :]))]:
        raise InputError(f"line {long[0]} has more numbers than there are headings")
    columns, body = {}, padded(body, len(headings))
    known = [
        (place, meaning) for place, heading in enumerate(headings) if (meaning := _meaning(heading))
    ]
    check_commas(((line, cells[place]) for line, cells in body for place, _ in known), path)
    for place, meaning in known:
        values = [real_number(cells[place].removesuffix("°")) for _, cells in body]
        if None in values:
            line, cells = body[values.index(None)]
            raise InputError(
                f"line {line}: {cells[place]!r} under {headings[place]} is not a number; "
                "leave that row out"
            )
        if meaning in columns:
            raise InputError(f"two columns mean {headings[place]}")
        columns[meaning] = np.array(values, float)
    if unknown := [
        head
        for place, head in enumerate(headings)
        if not _meaning(head) and re.search(r"\d|rad|theta|phi", head.lower())
    ]:
        raise InputError(
            f"the heading {unknown[0]!r} is unknown; "
            "use azimuth_deg, elevation_deg, frequency_hz, and re0, im0 or gain_db0, phase_deg0"
        )
    responses = []
    for sensor in sorted({number for part, number in columns if part in _PARTS}):
        re_, im, db, deg = (columns.get((part, sensor)) for part in _PARTS)
        if re_ is not None and im is not None:
            responses.append(re_ + 1j * im)
        elif db is not None and deg is not None:
            responses.append(10 ** (db / 20) * np.exp(1j * np.radians(deg)))
        else:
            raise InputError(
                f"sensor {sensor} needs two columns: re and im, or gain_db and phase_deg"
            )
    if not responses or not body:
        raise InputError("it holds no responses; head their columns re0, im0, re1, im1 and so on")
    axes = {
        axis: values * 10.0**power for (axis, power), values in columns.items() if axis in _AXES
    }
    return _by_frequency(np.column_stack(responses), **axes)


def _by_frequency(
    response: Any, azimuth_deg: Any, elevation_deg: Any = 0.0, frequency: Any = None
) -> dict[str, Any]:
    """Rows that each have their own frequency become one table for each."""
    if frequency is not None:
        listed, counts = np.unique(frequency, return_counts=True)
        angles = np.broadcast_arrays(azimuth_deg, elevation_deg)
        order = np.lexsort([*angles, frequency])
        tables = (
            np.array(angles)[:, order].reshape(2, len(listed), -1) if np.ptp(counts) == 0 else None
        )
        if tables is None or np.ptp(tables, axis=1).any():
            raise InputError("every frequency needs the same directions")
        (azimuth_deg, elevation_deg), frequency = tables[:, 0], listed
        response = response[order].reshape(len(listed), -1, response.shape[1])
    return {
        "azimuth_deg": azimuth_deg,
        "response": response,
        "elevation_deg": elevation_deg,
        "frequency": frequency,
    }


def _named(variables: Any) -> dict[str, Any]:
    """The arguments of `Array.measured`, from variables of those names."""
    found = {}
    for name in variables:
        axis, power = ("response", 0) if _plain(name) == "response" else _meaning(name) or ("", 0)
        if axis in (*_AXES, "response"):
            found[axis] = np.squeeze(variables[name]) * 10**power
    if missing := {"azimuth_deg", "response"} - found.keys():
        raise InputError(
            f"it has no variable named {min(missing)}; an array's positions go in a CSV file"
        )
    return found


def _npz(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        if sum(each.file_size for each in archive.infolist()) > 32 * MAX_TABLE_ENTRIES:
            raise InputError(f"it is over the limit of {MAX_TABLE_ENTRIES:,} entries")
    with np.load(path) as variables:
        return _named(variables)


def _matlab(path: Path) -> dict[str, Any]:
    import h5py
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    if h5py.is_hdf5(path):
        raise InputError("it is in MATLAB's format 7.3; save it with -v7")
    try:
        return _named(loadmat(path))
    except MatReadError as error:
        raise InputError(str(error)) from None


def _sofa(path: Path) -> dict[str, Any]:
    """AES69 has our axes and angles. Its data are (measurements, receivers, samples or bins)."""
    import h5py

    if not h5py.is_hdf5(path):
        raise InputError("it is not a SOFA file")
    with h5py.File(path) as file:
        data, places = file["Data.IR" if "Data.IR" in file else "Data.Real"], file["SourcePosition"]
        if data.size > MAX_TABLE_ENTRIES or data.ndim != 3 or len(places) != len(data):
            raise InputError(
                "it needs a source position for each measurement, and at most "
                f"{MAX_TABLE_ENTRIES:,} values"
            )
        if "Data.IR" in file:
            rate = float(np.ravel(file["Data.SamplingRate"])[0])
            frequency = np.fft.rfftfreq(data.shape[2], 1 / rate)
            delays = np.asarray(file.get("Data.Delay", 0))[..., None] / rate
            response = np.fft.rfft(data[()]) * np.exp(-2j * np.pi * frequency * delays)
        else:
            frequency, response = file["N"][()], data[()] + 1j * file["Data.Imag"][()]
        azimuth, elevation, distance = places[()].T
        if "cartesian" in str(places.attrs.get("Type", "")).lower():
            x, y, z = places[()].T
            azimuth, elevation = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
            distance = np.sqrt(x * x + y * y + z * z)
        view = np.asarray(file.get("ListenerView", [[1, 0, 0]]))
        spherical = (
            "ListenerView" in file
            and "spherical" in str(file["ListenerView"].attrs.get("Type", "")).lower()
        )
        if np.any(view[:, :2] if spherical else [view[:, 1], view[:, 2], view[:, 0] < 0]) or np.any(
            file.get("ListenerPosition", 0)
        ):
            raise InputError("its listener must be at the origin and look along +x")
    farthest = distance > 0.9 * distance.max()
    usable = (frequency > 0) & response[farthest].any(axis=1).all(axis=0)
    return {
        "azimuth_deg": azimuth[farthest],
        "elevation_deg": elevation[farthest],
        "response": np.moveaxis(response[farthest][..., usable], -1, 0),
        "frequency": frequency[usable],
    }

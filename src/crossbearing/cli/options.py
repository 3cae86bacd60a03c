"""The options that say how to read a recording, which `estimate` and `calibrate` share."""

import math
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crossbearing.errors import InputError
from crossbearing.limits import MAX_SENSORS

_PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


def hertz(text: str) -> float:
    """``3.55e9``, ``433.92M`` or ``2.4 GHz``."""
    found = re.fullmatch(r"(.*?) *([kKMG]?)(?:[Hh]z|S/s)?", text.strip())
    value = float(found[1]) * _PREFIXES[found[2]] if found else math.nan
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def _hertz_option(help: str) -> object:
    return Option(parser=hertz, metavar="HZ", help=help)


Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE",
        help="SigMF, Heimdall frames, raw IQ, .npy, .npz, .mat, HDF5, CSV, WAV or FLAC; "
        "one file a channel; or - for standard input.",
        readable=False,
    ),
]
ArraySpec = Annotated[
    str | None,
    Option(
        "--array",
        metavar="SPEC",
        help="ula:10, ula:4:0.08m, uca:5:0.4, kraken:20cm, ura:4x4, POSITIONS.csv or Acoular XML. "
        "Lengths without a unit are wavelengths. Default: the recording's own geometry.",
    ),
]
Frequency = Annotated[
    float | None,
    _hertz_option("Centre frequency, such as 433.92e6 or 433.92M. Default: the file's."),
]
SampleRate = Annotated[float | None, _hertz_option("Samples a second. Default: the file's.")]
Offset = Annotated[float | None, _hertz_option("Select the signal this far from the centre.")]
Bandwidth = Annotated[float | None, _hertz_option("The width of the signal to select.")]
Speed = Annotated[
    float | None, Option(metavar="M_PER_S", help="Default: 343 for sound, otherwise light's.")
]
Channels = Annotated[
    str | None,
    Option(metavar="LIST", help="The file's channel, from 0, for each sensor: 1,2,3,4 or 1-4."),
]
Variable = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The array in a .mat, .npz or HDF5 file, or recording in a .sigmf."
    ),
]
SensorAxis = Annotated[
    int | None, Option(metavar="N", help="A stored array's sensor axis, from 0, if in doubt.")
]
SnapshotAxis = Annotated[
    int | None, Option(metavar="N", help="Its snapshot axis. Default: the last of the others.")
]
Covariance = Annotated[bool, Option("--covariance", help="The file holds covariance matrices.")]
Snapshots = Annotated[
    int | None, Option(metavar="N", help="How many independent snapshots a covariance averages.")
]
Datatype = Annotated[
    str | None,
    Option(metavar="TYPE", help="Of raw IQ: cf32 (GNU Radio), cu8 (rtl_sdr), ci16, ci16_be..."),
]
Interleaved = Annotated[
    int | None, Option(metavar="N", help="Channels in a raw file. Default: the array's sensors.")
]


def channel_list(text: str | None) -> list[int] | None:
    if text is None:
        return None
    channels: list[int] = []
    for part in text.replace(",", " ").split():
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not found or max(int(end or 0) for end in found.groups()) >= MAX_SENSORS:
            raise InputError(
                f"--channels must list numbers from 0 to {MAX_SENSORS - 1}, "
                f"such as 1,2,3,4 or 1-4, not {text!r}"
            )
        first, last = int(found[1]), int(found[2] or found[1])
        step = 1 if first <= last else -1
        channels += range(first, last + step, step)
    return channels


def number_or_pair(flag: str, text: str | None) -> float | tuple[float, float] | None:
    if text is None:
        return None
    try:
        low, *high = map(float, re.split("[,:]", text, maxsplit=1))
    except ValueError:
        raise InputError(f"{flag} must be a number or LOW,HIGH, not {text!r}") from None
    return (low, high[0]) if high else low


def complex_list(flag: str, text: str | None) -> complex | list[complex] | None:
    try:
        values = [complex(part) for part in text.replace("i", "j").split(",")] if text else []
    except ValueError:
        raise InputError(f"{flag} must be complex numbers such as 0.6+0.8j, not {text!r}") from None
    return values[0] if len(values) == 1 else values or None


def block_size(text: str | None) -> tuple[int | None, float | None]:
    """Samples or seconds, from ``4096``, ``0.5s`` or ``20ms``."""
    try:
        if text is None:
            return None, None
        if text.endswith("ms"):
            return None, float(text[:-2]) / 1000
        if text.endswith("s"):
            return None, float(text[:-1])
        if float(text).is_integer():
            return int(float(text)), None
    except ValueError:
        pass
    raise InputError(f"--block must be samples or a time, such as 4096, 0.5s or 20ms, not {text!r}")

"""The values of options, from the text that people type."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from crossbearing.limits import MAX_SENSORS

Whole = int | None
Real = float | None
Text = str | None
File = Path | None
Force = Annotated[
    bool, Option("--force", help="Replace a file that is not an earlier result of the same kind.")
]
Unit = Annotated[
    str | None,
    Option("--unit", metavar="UNIT", help="Of --array, if it names none: m, mm, in, wavelength..."),
]

_PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


def option(metavar: str, help: str, *names: str, parser: Any = None) -> Any:
    return Option(*names, metavar=metavar, help=help, parser=parser)


def _number(text: str) -> float:
    """NaN for what is not a finite number."""
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def hertz(text: str) -> float:
    found = re.fullmatch(r"(.*?) *([kKMG]?)(?:[Hh]z|S/s)?", text.strip())
    value = _number(found[1]) * _PREFIXES[found[2]] if found else math.nan
    if not math.isfinite(value):
        raise BadParameter(f"give hertz, such as 3.55e9, 433.92M or 2.4GHz, not {text!r}")
    return value


def degrees(text: str) -> float:
    if math.isnan(value := _number(text)):
        raise BadParameter(f"give a number of degrees, not {text!r}")
    return value


def degrees_list(text: str) -> list[float]:
    """Numbers with commas between, or FIRST:LAST:STEP."""
    if text.count(":") != 2:
        return [degrees(part) for part in text.split(",")]
    first, last, step = map(degrees, text.split(":"))
    if not (step and 0 <= (last - first) / step < 1e6):
        raise BadParameter(f"give FIRST:LAST:STEP, such as 0:350:10, not {text!r}")
    return [first + k * step for k in range(int((last - first) / step + 1e-9) + 1)]


def channel_list(text: str) -> list[int]:
    channels: list[int] = []
    for part in text.replace(",", " ").split():
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not found or max(int(end or 0) for end in found.groups()) >= MAX_SENSORS:
            raise BadParameter(
                f"list numbers from 0 to {MAX_SENSORS - 1}, such as 1,2,3,4 or 1-4, not {text!r}"
            )
        first, last = int(found[1]), int(found[2] or found[1])
        step = 1 if first <= last else -1
        channels += range(first, last + step, step)
    return channels


def number_or_pair(text: str) -> float | tuple[float, float]:
    low, *high = numbers = [_number(part) for part in re.split("[,:]", text, maxsplit=1)]
    if math.isnan(sum(numbers)):
        raise BadParameter(f"give a number or LOW,HIGH, not {text!r}")
    return (low, high[0]) if high else low


def complex_list(text: str) -> complex | list[complex]:
    try:
        values = [complex(part) for part in text.replace("i", "j").replace(" ", "").split(",")]
    except ValueError:
        raise BadParameter(f"give complex numbers such as 0.6+0.8j, not {text!r}") from None
    return values[0] if len(values) == 1 else values


def block_size(text: str) -> dict[str, Any]:
    """The argument of `Recording.blocks`."""
    number = _number(re.sub(r"m?s$", "", text))
    if text.endswith("s") and not math.isnan(number):
        return {"seconds": number / 1000 if text.endswith("ms") else number}
    if not number.is_integer():
        raise BadParameter(f"give samples or a time, such as 4096, 0.5s or 20ms, not {text!r}")
    return {"length": int(number)}

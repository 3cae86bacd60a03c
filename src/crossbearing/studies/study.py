"""What a Monte-Carlo study asks: methods, the scenes to try them on, and how many trials."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crossbearing.arrays.geometry import Array

PANELS = ("rmse", "resolved", "iterations", "seconds")
UNITS = ("deg", "sine")
BOUNDS = ("stochastic", "deterministic", "known-phase", "uncorrelated")


@dataclass(frozen=True)
class Method:
    """An estimator with its options, and the name of the bound to hold it against."""

    label: str
    options: Mapping[str, Any]  # of `estimate`
    count_sources: bool
    bound: str


@dataclass(frozen=True)
class Point:
    """One combination of the varied values, and the scene that it gives."""

    varied: Mapping[str, Any]
    array: Array  # in wavelengths
    scene: Mapping[str, Any]  # options of `simulate`
    wavelength: float = 1.0  # in the unit of the study's ranges

    @property
    def stream(self) -> int:
        """Seeds this point's data, which therefore stay the same when other points are added."""
        return zlib.crc32(json.dumps(self.varied, sort_keys=True).encode())

    def place(self, part: str) -> str:
        """Where a mistake in `part` of the study showed itself."""
        return f"{part} with {describe(self.varied)}" if self.varied else part

    @property
    def has_elevation(self) -> bool:
        """Whether elevation is estimated. Otherwise it is known to be 0."""
        return "elevation_deg" in self.scene


@dataclass(frozen=True)
class Study:
    """A checked study. `definition` is all that decides its results, in JSON's types."""

    title: str
    trials: int
    seed: int
    unit: str
    panels: tuple[str, ...]
    methods: tuple[Method, ...]
    points: tuple[Point, ...]
    definition: Mapping[str, Any]
    inputs: tuple[Path, ...]  # the files that it was read from


def describe(varied: Mapping[str, Any]) -> str:
    """Varied values as text, such as ``snr_db = 5, array = ula:8``."""
    return ", ".join(f"{key} = {value}" for key, value in varied.items())

"""Narrowband scenes for the benchmarks, and doa-py's estimators to run on them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import crossbearing as cb

_FLAWS = "phase_error_deg", "gain_error_db", "coupling_error", "position_error", "noise_error_db"
GRADES = {
    "perfect": (0, 0, 0, 0, 0),
    "laboratory": (1, 0.1, 0.003, 0.001, 0.1),
    "good": (3, 0.3, 0.02, 0.003, 0.5),
    "hobby": (7, 0.8, 0.05, 0.01, 1.0),
}


def flaws_of(grade):
    return dict(zip(_FLAWS, GRADES[grade], strict=True))


@dataclass(frozen=True)
class Scene:
    name: str
    array: cb.Array
    azimuth_deg: Any
    snr_db: float
    snapshots: int
    correlation: float = 0.0
    power_db: Any = 0.0

    @property
    def sources(self) -> int:
        return len(self.azimuth_deg)

    def draw(self, trials: int, grade: str = "perfect", seed: int = 7) -> np.ndarray:
        settings = {name: value for name, value in vars(self).items() if name != "name"}
        flaws = flaws_of(grade)
        return cb.simulate(**settings, **flaws, trials=trials, random_phase=True, seed=seed).data

    def estimate(self, data: np.ndarray, **options: Any) -> cb.Estimate:
        options = {"sources": self.sources, "threads": 1} | options
        return cb.estimate(data, self.array, elevation_deg=0, **options)


SPARSE = cb.Array([[0, step / 2, 0] for step in (0, 1, 2, 6, 10, 13)])

HARD = [  # each near the SNR at which maximum likelihood itself begins to fail
    Scene("One source, 8 sensors, 6 snapshots", cb.ula(8), [31], -2, 6),
    Scene("A pair 4° apart, 12 sensors", cb.ula(12), [-22, -18], 0, 25),
    Scene("Three coherent, 10 sensors", cb.ula(10), [-30, 2, 13], 0, 20, correlation=1),
    Scene("A pair 30 dB apart, 8 sensors", cb.ula(8), [-35, 12], 28, 30, power_db=[0, -30]),
    Scene("Two in one snapshot, 20 sensors", cb.ula(20), [-9, -3], 8, 1),
    Scene("Five, 10 sensors", cb.ula(10), [-52, -20, -3, 7, 34], 0, 30),
    Scene("Three, a sparse line of 6", SPARSE, [-40, -11, 19], 2, 25),
    Scene("Two correlated, a circle of 6", cb.uca(6, radius=0.45), [-120, -80], 3, 40, 0.9),
]


def spaced(sensors: int, sources: int, snapshots: int, snr_db: float = 10.0) -> Scene:
    """Independent sources spread across the front of a uniform line."""
    sines = 1.5 * (np.arange(sources) + 0.5) / sources - 0.72
    name = f"{sensors} / {sources} / {snapshots:,}"
    return Scene(name, cb.ula(sensors), np.degrees(np.arcsin(sines)), snr_db, snapshots)


def doa_py(method: str, scene: Scene) -> Callable[[np.ndarray], np.ndarray]:
    """Its estimator for one block on a uniform line. Its angles have the opposite sign."""
    from doa_py import algorithm, arrays
    from scipy.signal import find_peaks

    line = scene.sources, arrays.UniformLinearArray(scene.array.sensors, 0.5), 3e8
    grid = np.linspace(-90, 90, 361)

    def music(block: np.ndarray) -> np.ndarray:
        spectrum = algorithm.music(block, *line, grid)
        peaks = find_peaks(spectrum)[0]
        return grid[peaks[np.argsort(spectrum[peaks])[-scene.sources :]]]

    solve = {
        "music": music,
        "root-music": lambda block: algorithm.root_music(block, *line),
        "esprit": lambda block: algorithm.esprit(block, *line),
    }[method]
    return lambda block: -solve(block)

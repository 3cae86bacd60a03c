"""Simulated rooms, and pyroomacoustics' direction finders, for the wideband benchmarks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyroomacoustics as pra
import soundfile
from scipy.optimize import linear_sum_assignment
from scipy.signal import butter, resample_poly, sosfilt

import crossbearing as cb
from crossbearing.arrays.geometry import unit_vector

Signal = Callable[[np.random.Generator, int], np.ndarray]

RATE, FRAME = 16_000, 512
PEERS = "SRP", "MUSIC", "NormMUSIC"


class Scene(NamedTuple):
    samples: np.ndarray  # (sensors, time)
    positions: np.ndarray  # as stated, in metres
    azimuth_deg: np.ndarray
    elevation_deg: np.ndarray
    rate: int = RATE
    speed: float = 343.0
    exact: bool = True  # whether the stated positions are the true ones

    @property
    def line(self) -> bool:
        return not self.positions[:, 0].any()


def talker(rng: np.random.Generator, length: int) -> np.ndarray:
    """Syllables and pauses: a gliding pitch, or a hiss, through formants."""
    sound, start, pitch = np.zeros(length), 0, rng.uniform(90, 240)
    while (start := start + int(rng.uniform(0, 0.15) * RATE)) < length:
        size = int(rng.uniform(0.1, 0.35) * RATE)
        cycles = np.cumsum(pitch * np.geomspace(*rng.uniform(0.8, 1.25, 2), size)) / RATE
        hiss = rng.standard_normal(size)
        voice = np.diff(cycles // 1, prepend=0) + 0.01 * hiss if rng.random() < 0.8 else hiss
        formants = rng.uniform([350, 1000, 2300, 3500], [800, 2100, 3200, 5500])
        syllable = sum(
            sosfilt(butter(1, [f - 80, f + 80], "bandpass", fs=RATE, output="sos"), voice) / 2**i
            for i, f in enumerate(formants)
        )
        syllable *= rng.uniform(0.4, 1) * np.sin(np.linspace(0, np.pi, size)) / syllable.std()
        sound[start : start + size] = syllable[: length - start]
        start += size
    return sound / sound.std()


def noise(rng: np.random.Generator, length: int) -> np.ndarray:
    return rng.standard_normal(length)


def machine(rng: np.random.Generator, length: int) -> np.ndarray:
    """A shaft's harmonics over a rumble with resonances, which falls by 3 to 6 dB an octave."""
    hertz = np.fft.rfftfreq(length, 1 / RATE)
    peaks = 3 / (1 + (hertz / rng.uniform(200, 5000, (3, 1)) - 1) ** 2 / 0.01)
    shape = (1 + peaks.sum(0)) * (100 + hertz) ** -rng.uniform(0.5, 1)
    rumble = np.fft.irfft(shape * np.fft.rfft(noise(rng, length)), length)
    orders, cycles = np.arange(1, 21)[:, None], rng.uniform(25, 200) * np.arange(length) / RATE
    whine = rng.random(20) @ (np.sin(2 * np.pi * (orders * cycles + rng.random((20, 1)))) / orders)
    sound = rumble / rumble.std() + rng.uniform(0, 1.5) * whine / whine.std()
    return sound / sound.std()


def excerpts(folder: Path) -> Signal:
    """Stretches of the WAV files in `folder`, played one after another."""
    clips = [soundfile.read(path, always_2d=True) for path in sorted(folder.rglob("*.wav"))]
    tape = np.concatenate([resample_poly(x[:, 0], RATE, rate) / x.std() for x, rate in clips])
    return lambda rng, length: tape.take(rng.integers(len(tape)) + np.arange(length), mode="wrap")


SOUNDS = {"speech": talker, "noise": noise, "machinery": machine}


def room(seed: int, sound: Signal = talker, sensors: int = 0, sources: int = 0) -> Scene:
    """Three seconds in a random shoebox. Half of the arrays are misstated by up to 15%."""
    rng = np.random.default_rng(seed)
    line = not sensors and rng.random() < 0.25
    sensors, sources = sensors or rng.integers(3, 9), sources or rng.integers(1, 4 if line else 5)
    if line:
        positions = np.outer(np.arange(sensors), [0, rng.uniform(0.03, 0.08), 0])
    else:
        places = np.arange(sensors) + rng.choice([0, 0.3]) * rng.uniform(-1, 1, sensors)
        positions = rng.uniform(0.03, 0.12) * unit_vector(360 * places / sensors)
    while True:
        azimuth = rng.uniform(-1, 1, sources) * (60 if line else 180)
        if np.all(separation(azimuth, azimuth)[np.triu_indices(sources, 1)] > 25):
            break
    elevation = rng.uniform(0, 25, sources) * (not line and rng.random() < 0.4)

    size = rng.uniform([5, 5, 2.6], [9, 8, 3.6])
    centre = np.append(size[:2] / 2 + rng.uniform(-0.4, 0.4, 2), rng.uniform(0.9, 1.4))
    absorption, order = pra.inverse_sabine(rng.uniform(0.2, 0.6), size)
    box = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption), max_order=min(order, 40))
    for towards in unit_vector(azimuth, elevation):
        signal = sound(rng, 3 * RATE)
        box.add_source(centre + rng.uniform(1, 2) * towards, signal=signal)
    box.add_microphone_array((centre + positions - positions.mean(0)).T)
    box.simulate()
    samples = box.mic_array.signals[:, : 3 * RATE]
    samples += samples.std() * 10 ** rng.uniform(-1.5, -0.5) * rng.standard_normal(samples.shape)

    fault = rng.choice(["none", "none", "scale", "each"])
    shape = {"none": 0, "scale": 1, "each": (sensors, 1)}[fault]
    stated = (positions - positions.mean(0)) * (rng.uniform(0.85, 1.15, shape) if shape else 1)
    return Scene(samples.astype(np.float32), stated, azimuth, elevation, exact=fault == "none")


def separation(first_deg: np.ndarray, second_deg: np.ndarray) -> np.ndarray:
    return abs((first_deg[:, None] - second_deg + 180) % 360 - 180)


def pair_up(scene: Scene, found_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each true source's azimuth error, 180 if it has no partner, and its partner's index."""
    missing = ((0, 0), (0, max(len(scene.azimuth_deg) - len(found_deg), 0)))
    errors = np.pad(separation(scene.azimuth_deg, found_deg), missing, constant_values=180)
    rows, partners = linear_sum_assignment(np.minimum(errors, 30))
    return errors[rows, partners], partners


def ours(scene: Scene, **options: Any) -> cb.Estimate:
    """With the true number of sources, unless `options` say otherwise."""
    options = {"sources": len(scene.azimuth_deg), "speed": scene.speed} | options
    array = cb.Array(scene.positions, unit="m")
    return cb.estimate_wideband(scene.samples, array, sample_rate=scene.rate, **options)


def peer(name: str, scene: Scene, elevation: bool = False) -> Any:
    """A finder on a 1° grid in azimuth, or on a 2° grid over the upper hemisphere."""
    sources = len(scene.azimuth_deg)
    grid = {"azimuth": np.radians(np.arange(-90, 91) if scene.line else np.arange(-180, 180))}
    if elevation:
        grid = {"azimuth": grid["azimuth"][::2], "colatitude": np.radians(np.arange(2, 91, 2))}
    return pra.doa.algorithms[name](
        scene.positions.T,
        scene.rate,
        FRAME,
        c=scene.speed,
        num_src=sources if name == "SRP" else min(sources, len(scene.positions) - 1),
        dim=3 if elevation else 2,
        **grid,
    )


def run_peer(finder: Any, scene: Scene, top_hz: float = 3500) -> np.ndarray:
    """Transform and locate; returns azimuths in degrees."""
    spectra = pra.transform.stft.analysis(scene.samples.T, FRAME, FRAME // 2, pra.hann(FRAME))
    finder.locate_sources(spectra.T, freq_range=[300, top_hz])
    return np.degrees(finder.azimuth_recon)

"""Sound at an array, made with exact delays and none of the product's steering code."""

import numpy as np

import crossbearing as cb

RATE = 16_000
RING = cb.uca(6, 0.05, unit="m")


def direction(azimuth_deg, elevation_deg=0.0):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    level = np.cos(elevation)
    return np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])


def hiss(rng, length):
    return rng.standard_normal(length)


def voice(rng, length):
    """Harmonics of a wandering pitch, in syllables."""
    time = np.arange(length) / RATE
    pitch = rng.uniform(100, 240) * (1 + 0.1 * np.sin(rng.uniform(3, 12) * time))
    cycles = np.cumsum(pitch) / RATE
    buzz = np.diff(cycles // 1, prepend=0) - pitch / RATE
    knots = rng.standard_normal(2 + 10 * length // RATE)
    sound = buzz * np.interp(10 * time, np.arange(len(knots)), knots).clip(0)
    return sound / sound.std()


def arriving(signal, array, towards, rate=RATE, speed=343.0):
    lead = array.positions @ towards / speed
    turns = np.outer(lead, np.fft.rfftfreq(len(signal), 1 / rate))
    return np.fft.irfft(np.fft.rfft(signal) * np.exp(2j * np.pi * turns), len(signal))


def record(
    kind, azimuths, array=RING, elevations=None, *, seed=0, length=2 * RATE, noise=0.05, **medium
):
    rng = np.random.default_rng(seed)
    samples = noise * rng.standard_normal((array.sensors, length))
    for angles in zip(azimuths, elevations or [0] * len(azimuths), strict=True):
        samples += arriving(kind(rng, length), array, direction(*angles), **medium)
    return samples


def listen(samples, array=RING, **options):
    return cb.estimate_wideband(samples, array, **{"sample_rate": RATE} | options)

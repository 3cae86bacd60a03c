"""Wide radio recordings with known signals, in plain NumPy, for the scan's tests and benchmark."""

from typing import NamedTuple

import numpy as np

import crossbearing as cb

RATE, TUNED = 2.4e6, 433e6
ARRAY = cb.uca(5, 0.24, unit="m")


class Sent(NamedTuple):
    kind: str
    offset_hz: float
    bandwidth_hz: float
    snr_db: float  # over the noise in its own band
    azimuth_deg: float
    start_s: float = 0.0
    duration_s: float = np.inf


def gaussian(rng, *shape):
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


def lowpass(values, share):
    return np.fft.ifft(np.fft.fft(values) * (np.abs(np.fft.fftfreq(len(values))) <= share / 2))


def waveform(kind, share, length, rng):
    """At unit power, and `share` of the sample rate wide."""
    if kind == "fm":  # speech-like, with the deviation and bandwidth of Carson's rule
        audio = lowpass(rng.standard_normal(length), share / 2).real
        wave = np.exp(2j * np.pi * np.cumsum(audio / audio.std() * share / 8))
    elif kind == "ofdm":  # unfiltered, with a cyclic prefix
        size = round(200 / share)
        symbols = np.zeros((length // size + 1, size), complex)
        symbols[:, np.r_[-100:0, 1:101]] = 1j ** rng.integers(4, size=(len(symbols), 200))
        symbols = np.fft.ifft(symbols)
        wave = np.hstack([symbols[:, -size // 8 :], symbols]).ravel()[:length]
    elif kind in ("fsk", "bpsk"):  # square pulses, at a rate of half the bandwidth
        bits = rng.choice([-1.0, 1.0], int(length * share / 2) + 1)
        bits = bits[(np.arange(length) * share / 2).astype(int)]
        wave = bits + 0j if kind == "bpsk" else np.exp(2j * np.pi * np.cumsum(bits * share / 4))
    elif kind == "chirp":
        wave = np.exp(2j * np.pi * share * np.cumsum(np.arange(length) * share / 512 % 1 - 0.5))
    elif kind == "tone":
        wave = np.ones(length, complex)
    else:
        wave = lowpass(gaussian(rng, length), share)
    return wave / np.sqrt(np.mean(np.abs(wave) ** 2))


def record(signals, seconds, seed, *, rate=RATE, receiver=True, ambient=0.0):
    """Five channels from a new array of the good grade.

    The `receiver` has a floor that tilts, ripples and rolls off, DC offsets and I/Q imbalances.
    `ambient` noise from all directions is that many times as strong as the channels' own.
    """
    rng, length, sensors = np.random.default_rng(seed), round(seconds * rate), ARRAY.sensors
    moved = cb.Array(ARRAY.positions + 0.002 * rng.standard_normal((sensors, 3)), "m")
    apart = np.linalg.norm(ARRAY.positions[:, None] - ARRAY.positions, axis=-1)
    leak = np.triu(0.02 * (apart[0, 1] / np.maximum(apart, 1e-9)) ** 2, 1) * gaussian(rng, 5, 5)
    gain = 10 ** (rng.normal(0, 0.3, sensors) / 20) * np.exp(1j * np.radians(rng.normal(0, 3, 5)))
    response = gain[:, None] * (np.eye(sensors) + leak + leak.T)

    def floor(share):
        shaped = 10 ** ((6 * share + 1.5 * np.sin(20 * share)) / 10) / (1 + (share / 0.47) ** 40)
        return (1 + ambient) * (shaped + 0.01 if receiver else 1 + 0 * share)

    spectrum = gaussian(rng, sensors, length) * 10 ** (rng.normal(0, 0.5, (sensors, 1)) / 20)
    if ambient:
        mixing = np.linalg.cholesky(np.sinc(2 * apart * TUNED / 3e8))
        spectrum += np.sqrt(ambient) * response @ mixing @ gaussian(rng, sensors, length)
    shaping = np.sqrt(floor(np.fft.fftfreq(length)) / (1 + ambient))
    samples = np.fft.ifft((spectrum * shaping).astype(np.complex64), norm="ortho")
    for kind, offset_hz, bandwidth_hz, snr_db, azimuth_deg, start_s, duration_s in signals:
        first = round(start_s * rate)
        count = round(min(duration_s * rate, length - first))
        power = 10 ** (snr_db / 10) * floor(offset_hz / rate) * bandwidth_hz / rate
        wave = np.sqrt(power) * waveform(kind, bandwidth_hz / rate, count, rng)
        wave *= np.exp(2j * np.pi * (offset_hz / rate * np.arange(count) + rng.random()))
        steering = response @ moved.steering([azimuth_deg], frequency=TUNED + offset_hz)
        samples[:, first : first + count] += steering.astype("c8") * wave.astype("c8")
    if receiver:
        samples += 0.03 * gaussian(rng, sensors, 1) * samples.conj() + gaussian(rng, sensors, 1)
    return samples


def within(signal, sent):
    """Whether a signal that was found lies in the band and time of one that was sent."""
    overlap = min(signal.time_s + signal.duration_s, sent.start_s + sent.duration_s)
    overlap -= max(signal.time_s, sent.start_s)
    near = abs(signal.offset_hz - sent.offset_hz) < max(sent.bandwidth_hz / 2, 2e3)
    return near and overlap > signal.duration_s / 3


def error_deg(signal, sent):
    """Of the signal's strongest source."""
    azimuth_deg = signal.fit.azimuth_deg[np.argmax(signal.fit.power)]
    return (azimuth_deg - sent.azimuth_deg + 180) % 360 - 180

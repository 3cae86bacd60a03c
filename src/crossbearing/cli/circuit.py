"""``crossbearing demo --serve``: a simulated receiver on a car that drives round and round."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import crossbearing as cb
from crossbearing.arrays.compass import Attitude
from crossbearing.cli.console import say
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.reporting import report
from crossbearing.cli.scan import steps
from crossbearing.cli.selection import Selection
from crossbearing.cli.serving import Serving
from crossbearing.locating.globe import displaced
from crossbearing.recordings.recording import BLOCK_S, Recording
from crossbearing.recordings.replay import replayed
from crossbearing.recordings.segment import Segment, Source

STATION, ORIGIN = "Demo car", np.array([52.0, 5.0])
ARRAY, TUNED, RATE = cb.uca(5, 0.24, unit="m"), 433.92e6, 250e3
TRANSMITTERS = np.array([-750 + 350j, 600 + 550j, 350 - 600j])  # metres east, and j times north
_LENGTH = round(BLOCK_S * RATE)
# Offset and deviation in Hz, the samples of a frame that are sent, and in which frames: two voices
# on FM, and a packet of 10 ms twice a second.
_SIGNALS = (
    (-60e3, 2e3, slice(None), 1),
    (20e3, 2e3, slice(None), 1),
    (75e3, 6e3, slice(5000, 7500), 5),
)
_VOICE_FILTER = np.hanning(96) / 6  # of unit gain for noise, and about 3 kHz wide
_RADIUS_M, _LAP_S = 300.0, 75.0  # 90 km/h


def demo_circuit(serving: Serving, seed: int) -> None:
    """Runs until Ctrl-C, and writes no file."""
    source = Source(segments=lambda: frames(seed), files=(), channels=ARRAY.sensors)
    recording = Recording(source, tuple(range(ARRAY.sensors)), ARRAY, None, RATE, False)
    selection = Selection(replayed(recording), (), None, None, None)
    truth = displaced(ORIGIN, TRANSMITTERS.real, TRANSMITTERS.imag)
    say("simulating 5 antennas on a car, and transmitters at these places:")
    for (offset, *_), place in zip(_SIGNALS, truth, strict=True):
        say("{:.3f} MHz at {:.5f}, {:.5f}".format((TUNED + offset) / 1e6, *place))
    with serving.open(STATION) as page:
        found = steps(selection, {"elevation_deg": 0}, None)
        quiet = Outputs("json", Path(os.devnull), track=True)  # the address must stay in sight
        report(found, selection, quiet, cb.Station(name=STATION), None, page)


def frames(seed: int) -> Iterator[Segment]:
    """From an array with errors of 2° and 0.2 dB."""
    rng, began = np.random.default_rng(seed), datetime.now(UTC)
    gains = 10 ** (rng.normal(0, 0.2, 5) / 20) * np.exp(1j * np.radians(rng.normal(0, 2, 5)))
    for number in count():
        time_s = number * BLOCK_S
        ahead = np.exp(2j * np.pi * time_s / _LAP_S)
        here = -1j * _RADIUS_M * ahead
        samples = rng.standard_normal((ARRAY.sensors, 2 * _LENGTH), np.float32).view(np.complex64)
        for place, (offset, deviation, sent, every) in zip(TRANSMITTERS, _SIGNALS, strict=True):
            if number % every == 0:
                azimuth_deg = np.angle((place - here) / ahead, deg=True)
                response = gains[:, None] * ARRAY.steering([azimuth_deg], frequency=TUNED + offset)
                voice = np.convolve(rng.normal(size=_LENGTH), _VOICE_FILTER, "same")
                wave = np.exp(2j * np.pi * np.cumsum(offset + deviation * voice) / RATE)
                samples[:, sent] += 1500 / abs(place - here) * response * wave[sent]

        def read(offset: int, count: int, samples: NDArray[Any] = samples / 100) -> NDArray[Any]:
            return samples[:, offset : offset + count]

        yield Segment(
            read=read,
            file="simulated",
            start=number * _LENGTH,
            length=_LENGTH,
            follows=number > 0,
            time_s=time_s,
            utc=began + timedelta(seconds=time_s),
            sample_rate=RATE,
            frequency=TUNED,
            attitude=Attitude(float(90 - np.angle(ahead, deg=True)) % 360),
            geolocation=tuple(displaced(ORIGIN, here.real, here.imag).tolist()),
        )

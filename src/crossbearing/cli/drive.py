"""``crossbearing demo --drive``: a simulated drive past two transmitters, from samples to a map."""

import json
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import crossbearing as cb
from crossbearing.cli.console import say
from crossbearing.cli.locate import report_fixes
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.reading import Reading
from crossbearing.cli.reporting import report
from crossbearing.cli.scan import steps
from crossbearing.locating.globe import displaced
from crossbearing.output.records import timestamp
from crossbearing.output_files import Kind, check_outputs, replacing
from crossbearing.plots.waterfall import Waterfall

Floats = NDArray[np.float64]

ARRAY, TUNED, RATE = cb.uca(5, 0.24, unit="m"), 433.92e6, 250e3
ORIGIN, START = np.array([52.0, 5.0]), datetime(2026, 5, 1, 12, tzinfo=UTC)
TRANSMITTERS = np.array([[-500.0, 750.0], [700.0, -800.0]])  # metres east and north
# Offset in Hz, deviation in Hz, and the samples of each capture that are sent: speech on FM, and a
# packet of 6 ms.
_SIGNALS = (-60e3, 2e3, slice(None)), (45e3, 6e3, slice(3000, 4500))
_SECONDS, _EVERY_S, _CAPTURE = 240, 3, 8192
_ECHOES = 0.25  # the share of the time in which a building hides a transmitter


def demo_drive(folder: Path, seed: int, force: bool) -> None:
    names = ["drive.sigmf-meta", "drive.sigmf-data", "drive.gpx", "signals.csv"]
    names += ["emitters.geojson", "signals.png", "map.png"]
    meta, _, log, signals, emitters, waterfall, picture = paths = [folder / name for name in names]
    kinds = [*[Kind.SIMULATION] * 3, Kind.ESTIMATES, Kind.FIXES, Kind.PLOT, Kind.PLOT]
    folder.mkdir(parents=True, exist_ok=True)
    check_outputs(zip(paths, kinds, strict=True), [], force)
    _write_recording(meta, np.random.default_rng(seed))
    _write_log(log)
    say(f"wrote {meta} and {log}: 5 antennas on a car, two transmitters, and their echoes")

    placed = "--elevation", 0, "--gps", log, "--station", "Car"
    _announce("scan", meta, *placed, "-o", signals, "--plot", waterfall)
    selection, drawing = Reading([meta]).open(), Waterfall(waterfall)
    found = steps(selection, {"elevation_deg": 0}, None, drawing)
    report(found, selection, Outputs(output=signals), cb.Station(name="Car", log=log), drawing)
    _announce("locate", signals, "-o", emitters, "--plot", picture)
    truth = displaced(ORIGIN, *TRANSMITTERS.T)
    report_fixes([signals], None, emitters, picture, truth=truth)
    report_fixes([signals], None, None, None)
    say("the truth: " + " and ".join("{:.6f}, {:.6f}".format(*place) for place in truth))


def _announce(*words: object) -> None:
    say("running: crossbearing " + shlex.join(map(str, words)))


def _road(time_s: Floats) -> Floats:
    """Metres east and north, at about 55 km/h."""
    east = 14 * (time_s - _SECONDS / 2)
    return np.stack([east, 260 * np.sin(east / 520)], axis=-1)


def _write_recording(path: Path, rng: np.random.Generator) -> None:
    """A short capture every few seconds, from an array with errors of 3° and 0.3 dB."""
    times = range(0, _SECONDS, _EVERY_S)
    noise = rng.normal(size=(len(times), ARRAY.sensors, _CAPTURE, 2)).view(complex)[..., 0]
    samples = noise / np.sqrt(2) + 0.3 * rng.normal(size=(ARRAY.sensors, 1))  # with a DC offset
    gains = 10 ** (rng.normal(0, 0.3, 5) / 20) * np.exp(1j * np.radians(rng.normal(0, 3, 5)))
    for capture, time_s in zip(samples, times, strict=True):
        here, ahead = _road(time_s + np.array([0, 0.1])) @ [1, 1j]
        for place, (offset, deviation, sent) in zip(TRANSMITTERS @ [1, 1j], _SIGNALS, strict=True):
            azimuth_deg = np.angle((place - here) / (ahead - here), deg=True)
            amplitude = 2000 / abs(place - here)
            if rng.random() < _ECHOES:
                azimuth_deg, amplitude = rng.uniform(-180, 180), amplitude / 2
            audio = np.convolve(rng.normal(size=_CAPTURE), np.hanning(96) / 6, "same")
            wave = np.exp(2j * np.pi * np.cumsum(offset + deviation * audio) / RATE)
            response = gains[:, None] * ARRAY.steering([azimuth_deg], frequency=TUNED + offset)
            capture[:, sent] += amplitude * response * wave[sent]
    description = "Simulated by crossbearing demo"
    cb.write_sigmf(
        path, samples, array=ARRAY, frequency=TUNED, sample_rate=RATE, description=description
    )
    metadata = json.loads(path.read_text(encoding="utf-8"))
    for described, time_s in zip(metadata["captures"], times, strict=True):
        described["core:datetime"] = timestamp(START + timedelta(seconds=time_s))
    with replacing(path) as draft:
        draft.write_text(json.dumps(metadata, indent=2) + "\n", encoding="utf-8")


def _write_log(path: Path) -> None:
    times = np.arange(-2.0, _SECONDS + 2)
    points = (
        f'<trkpt lat="{latitude:.7f}" lon="{longitude:.7f}">'
        f"<time>{timestamp(START + timedelta(seconds=time_s))}</time></trkpt>"
        for time_s, (latitude, longitude) in zip(
            times, displaced(ORIGIN, *_road(times).T), strict=True
        )
    )
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<gpx version="1.1" creator="{Kind.SIMULATION.value}"'
        ' xmlns="http://www.topografix.com/GPX/1/1">',
        *("<trk><trkseg>", *points, "</trkseg></trk></gpx>\n"),
    ]
    with replacing(path) as draft:
        draft.write_text("\n".join(lines), encoding="utf-8")

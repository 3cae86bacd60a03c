"""Accuracy and speed with `constellation=` and `spread=`, as Markdown tables.

python benchmarks/extensions.py [bpsk] [symbols] [speed] [spread] [rays] [flawed] [compiling]
python benchmarks/extensions.py --plots FOLDER
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scenes import flaws_of
from timing import header, row

import crossbearing as cb
from crossbearing.bounds.paper import crb_real

LINE = cb.ula(10)


def rms(errors, axis=None):
    return np.sqrt(np.mean(np.square(errors), axis=axis))


def covered(errors, deviations):
    return f"{np.mean(abs(errors) <= 1.96 * deviations):.0%}"


def heading(title, *columns):
    print(f"\n{title}")
    header(*columns)


def bpsk():
    levels, trials = (-5, 0, 10, 20), 2000
    title = f"One BPSK source of known gain: RMSE of sin θ over √(21), {trials} trials"
    heading(title, "Snapshots", *(f"{snr} dB" for snr in levels))
    for snapshots in 10, 100, 1000:
        ratios = []
        for snr in levels:
            scene = {"snr_db": snr, "snapshots": snapshots, "seed": [snapshots, snr + 5]}
            azimuth = np.degrees(np.arcsin(-0.3))
            made = cb.simulate(LINE, azimuth, constellation="bpsk", trials=trials, **scene)
            fit = cb.estimate(made.data, LINE, 1, constellation="bpsk", gain=1)
            error = rms(np.sin(np.radians(fit.azimuth_deg)) + 0.3)
            ratios.append(f"{error / np.sqrt(crb_real(snr, 10, snapshots)):.2f}")
        row(snapshots, *ratios)


def with_and_without_symbols(array, azimuth, trials, constellation="qpsk", **scene):
    made = cb.simulate(
        array, azimuth, constellation=constellation, random_phase=True, trials=trials, **scene
    )
    options = {"constellation": constellation, "carrier_offset": "carrier_offset" in scene}
    sources = len(azimuth)
    return cb.estimate(made.data, array, sources), cb.estimate(made.data, array, sources, **options)


def symbols():
    offsets = {"carrier_offset": [0.003, -0.01]}
    scenes = {
        "2 QPSK, 3° apart": (LINE, [10, 13], {}),
        "2 QPSK, 3° apart, 0 dB": (LINE, [10, 13], {"snr_db": 0}),
        "2 QPSK, 3° apart, with offsets": (LINE, [10, 13], offsets),
        "3 QPSK, 3° apart": (LINE, [10, 13, 16], {}),
        "2 QPSK, 12° apart, `uca(5, 0.4)`": (cb.uca(5, 0.4), [10, 22], {"elevation_deg": 30}),
        "2 16-QAM, 3° apart, 15 dB": (LINE, [10, 13], {"constellation": "16qam", "snr_db": 15}),
        "2 16-QAM, 33° apart, 0 dB": (LINE, [-20, 13], {"constellation": "16qam", "snr_db": 0}),
        "2 8-PSK, 2° apart, with offsets": (LINE, [10, 12], {"constellation": "8psk", **offsets}),
        "5 BPSK, 2° apart": (LINE, [10, 12, 14, 16, 18], {"constellation": "bpsk"}),
    }
    columns = "Default RMSE", "RMSE", "`ok`", "Of those, within 1.96 errors"
    heading("Unknown gains: azimuth in degrees, 200 trials", "Scene", *columns)
    for name, (array, azimuth, scene) in scenes.items():
        plain, fit = with_and_without_symbols(array, azimuth, 200, **scene)
        errors, ok = fit.azimuth_deg - azimuth, fit.status == "ok"
        accuracy = f"{rms(plain.azimuth_deg - azimuth):.3f}", f"{rms(errors):.3f}"
        row(name, *accuracy, f"{ok.mean():.0%}", covered(errors[ok], fit.azimuth_std_deg[ok]))


def speed():
    qpsk, qam = {"constellation": "qpsk"}, {"constellation": "16qam"}
    gaussian, cloud = (
        {"spread": "gaussian"},
        {"azimuth_deg": [10], "spread_deg": 5, "snapshots": 200},
    )
    pair = {"azimuth_deg": [10, 13], "random_phase": True, **qpsk}
    clouds = {"azimuth_deg": [-15, 20], "spread_deg": [2, 8], "snapshots": 200}
    cases = {
        "2 QPSK, 3° apart, 100 snapshots": (LINE, pair, qpsk, 200),
        "2 QPSK, 3° apart, 10,000 snapshots": (LINE, pair | {"snapshots": 10_000}, qpsk, 20),
        "2 QPSK, 3° apart, 100,000 snapshots": (LINE, pair | {"snapshots": 100_000}, qpsk, 5),
        "2 QPSK, 3° apart, 0 dB": (LINE, pair | {"snr_db": 0}, qpsk, 50),
        "2 16-QAM, 3° apart": (LINE, pair | qam, qam, 20),
        "1 spread source, 10 sensors": (LINE, cloud, gaussian, 50),
        "2 spread sources, 10 sensors": (LINE, clouds, gaussian, 50),
        "2 spread sources, `ura(4, 4)`": (cb.ura(4, 4), clouds, gaussian, 20),
        "2 spread sources, 64 sensors": (cb.ula(64), clouds, gaussian, 5),
    }
    heading("One call for one block, in milliseconds", "Scene", "Median", "Slowest")
    for name, (array, scene, options, trials) in cases.items():
        data, times = cb.simulate(array, trials=trials, **scene).data, []
        for block in data[0], *data:  # the first call loads the compiled code
            start = time.perf_counter()
            cb.estimate(block, array, len(scene["azimuth_deg"]), **options)
            times.append(1e3 * (time.perf_counter() - start))
        row(name, f"{statistics.median(times[1:]):.1f}", f"{max(times[1:]):.1f}")


_FIRST_CALLS = """
import time
import crossbearing as cb
data = cb.simulate(cb.ula(10), [10, 13], constellation="qpsk").data
for options in {}, {"constellation": "qpsk"}, {"spread": "gaussian"}:
    start = time.perf_counter()
    cb.estimate(data, cb.ula(10), 2, **options)
    print(f"{time.perf_counter() - start:.1f}")
"""


def compiling():
    heading("First calls from an empty cache, in seconds", "Default", "Then symbols", "Then spread")
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        printed = subprocess.check_output([sys.executable, "-c", _FIRST_CALLS], env=environment)
    row(*printed.decode().split())


def against_the_bound(azimuth, spread_deg, shape, rays, trials):
    """The fit, its errors and their bounds, the last two for (centre, spread)."""
    scene = {"spread_deg": spread_deg, "spread": shape, "snr_db": 10, "snapshots": 200}
    made = cb.simulate(LINE, azimuth, rays=rays, trials=trials, **scene)
    fit = cb.estimate(made.data, LINE, len(azimuth), spread=shape)
    bound = cb.crb_spread(LINE, azimuth, **scene)
    errors = np.array([fit.azimuth_deg - azimuth, fit.spread_deg - spread_deg])
    return fit, errors, np.array([bound.azimuth_std_deg, bound.spread_std_deg])


def spread_row(label, *scene):
    fit, errors, bounds = against_the_bound(*scene)
    ratios = (", ".join(f"{ratio:.2f}" for ratio in part) for part in rms(errors, 1) / bounds)
    ok, deviations = fit.status == "ok", np.array([fit.azimuth_std_deg, fit.spread_std_deg])
    row(*label, *ratios, f"{ok.mean():.0%}", covered(errors, deviations))


def spread():
    title = "RMSE over the root of the bound: 100 rays, 500 trials"
    heading(title, "Shape", "Centres", "Spreads", "Centre", "Spread", "`ok`", "Within 1.96 errors")
    close = ([-20, 25], [8, 8]), ([0, 15], [5, 5])
    for shape in "gaussian", "uniform":
        for scene in ([10], [2]), ([10], [8]), ([-15, 20], [2, 8]), *close:
            label = (", ".join(f"{angle}°" for angle in angles) for angles in scene)
            spread_row((shape, *label), *scene, shape, 100, 500)
    errors = against_the_bound([10], [0], "gaussian", 1, 500)[1]
    print(f"\nA point source: RMS spread {rms(errors[1]):.2f}°, largest {errors[1].max():.2f}°")


def rays():
    title = "One Gaussian source of 8° spread, by rays in a snapshot: 500 trials"
    heading(title, "Rays", "Centre", "Spread", "`ok`", "Within 1.96 errors")
    for count in 5, 20, 50, 400:
        spread_row([count], [10], [8], "gaussian", count, 500)


def flawed():
    """The call that a user makes: no count, an array of the good grade, and unequal noise."""
    ring, qpsk, cloud = cb.uca(8, 0.6), {"constellation": "qpsk"}, {"spread": "gaussian"}
    scenes = {
        "1 QPSK, 30 dB": (LINE, [10], qpsk, {"snr_db": 30}),
        "2 QPSK, 3° apart": (LINE, [10, 13], qpsk, {}),
        "2 QPSK, 20 dB, `uca(5, 0.4)`": (cb.uca(5, 0.4), [10, 70], qpsk, {"snr_db": 20}),
        "3 BPSK, 20 dB": (LINE, [-30, 5, 12], {"constellation": "bpsk"}, {"snr_db": 20}),
        "1 cloud of 2°": (LINE, [10], cloud, {"spread_deg": 2}),
        "1 cloud of 5°, 30 dB": (LINE, [-25], cloud, {"spread_deg": 5, "snr_db": 30}),
        "Clouds of 2° and 8°": (LINE, [-15, 20], cloud, {"spread_deg": [2, 8]}),
        "2 clouds of 6°, 20 dB, `uca(8, 0.6)`": (
            ring,
            [-60, 50],
            cloud,
            {"spread_deg": 6, "snr_db": 20},
        ),
        "1 uniform cloud of 6°, 20 dB": (
            LINE,
            [10],
            {"spread": "uniform"},
            {"spread_deg": 6, "snr_db": 20},
        ),
    }
    columns = (
        "Count right",
        "Of those, `ok`",
        "Wrong and `ok`",
        "Covered",
        "Width",
        "Spread covered",
    )
    heading("Good arrays, counting: 200 trials of 200 snapshots", "Scene", *columns)
    for seed, (name, (array, azimuth, options, scene)) in enumerate(scenes.items()):
        scene = scene | options | flaws_of("good") | {"snapshots": 200, "random_phase": True}
        data = cb.simulate(array, azimuth, trials=200, seed=seed + 100, **scene).data
        fit = cb.estimate(data, array, elevation_deg=0, **options)
        right, ok, count = fit.count == len(azimuth), fit.status == "ok", len(azimuth)
        errors, stated = (
            fit.azimuth_deg[right, :count] - azimuth,
            fit.azimuth_std_deg[right, :count],
        )
        widths = "–"
        if fit.spread_deg is not None:
            off = fit.spread_deg[right, :count] - scene["spread_deg"]
            widths = covered(off, fit.spread_std_deg[right, :count])
        shares = (f"{share.mean():.0%}" for share in (right, ok[right], ok & ~right))
        row(name, *shares, covered(errors, stated), f"{rms(stated) / rms(errors):.2f}", widths)


def save_plot(path, x, curves, **labels):
    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, (y, style) in curves.items():
        axes.plot(x, y, style, label=name)
    axes.set(ylabel="RMSE (degrees)", **labels)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def plots(folder):
    gaps, errors = [0.25, 0.5, 1, 1.5, 2, 3, 5, 7, 10], []
    for gap in gaps:
        fits = with_and_without_symbols(LINE, [10, 10 + gap], 200)
        errors.append([rms(fit.azimuth_deg - [10, 10 + gap]) for fit in fits])
    plain, known = np.transpose(errors)
    save_plot(
        folder / "constellations.png",
        gaps,
        {"default": (plain, "C1s-"), 'constellation="qpsk"': (known, "C0o-")},
        title="Two QPSK sources: 10 sensors, 100 snapshots, 10 dB",
        xlabel="Separation (degrees)",
        yscale="log",
    )
    widths = [0.5, 1, 2, 4, 6, 8, 12]
    runs = [against_the_bound([10], [width], "gaussian", 100, 400)[1:] for width in widths]
    curves = {}
    for i, name in enumerate(["centre", "spread"]):
        curves[name] = [rms(errors[i]) for errors, _ in runs], f"C{i}{'os'[i]}"
        curves[f"bound on the {name}"] = [bounds[i, 0] for _, bounds in runs], f"C{i}-"
    title = "One Gaussian source of 100 rays: 10 sensors, 200 snapshots, 10 dB"
    save_plot(folder / "spread.png", widths, curves, title=title, xlabel="Spread (degrees)")


if __name__ == "__main__":
    tables = {
        table.__name__: table for table in (bpsk, symbols, speed, spread, rays, flawed, compiling)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    parser.add_argument("--plots", type=Path, help="draw the manual's plots here instead")
    arguments = parser.parse_args()
    if arguments.plots:
        plots(arguments.plots)
    else:
        for name in arguments.tables or tables:
            tables[name]()

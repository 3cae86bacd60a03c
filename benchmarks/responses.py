"""Tables, calibration, near sources and more sources than sensors, as Markdown tables.

python benchmarks/responses.py [SEASONDE_RESPONSE.csv]
"""

import sys
from functools import partial

import numpy as np
from scenes import flaws_of
from timing import fastest, header, row

import crossbearing as cb

RING, TURNS, TRIALS = cb.uca(5, 0.4), np.arange(0, 360, 10), 400
rng = np.random.default_rng(14)


def gaussian(*shape):
    return rng.normal(0, 0.5**0.5, (*shape, 2)).view(complex)[..., 0]


def recorded(responses, snr_db, snapshots=200):
    """A block for each of the `responses`, (blocks, sensors, sources)."""
    blocks, sensors, sources = responses.shape
    signals = responses @ gaussian(blocks, sources, snapshots)
    return signals + 10 ** (-snr_db / 20) * gaussian(blocks, sensors, snapshots)


def judge(name, fit, truth):
    """The median is over all trials, of the error of the nearest source that was reported."""
    apart = abs((fit.azimuth_deg[:, None] - truth[..., None] + 180) % 360 - 180)
    nearest = np.nan_to_num(apart, nan=180).argmin(axis=-1)
    errors = np.take_along_axis(apart, nearest[..., None], -1)[..., 0]
    right = fit.count == truth.shape[1]
    inside = errors < 1.96 * np.take_along_axis(fit.azimuth_std_deg, nearest, 1)
    shares = (f"{share.mean():.0%}" for share in (right, fit.status == "ok", inside[right]))
    row(name, f"{np.nanmedian(errors):.2f}°", *shares)


def responses(seasonde):
    header("Array, and what is known of it", "Median error", "Count right", "`ok`", "Covered")
    apart = np.linalg.norm(RING.positions[:, None] - RING.positions, axis=-1) + np.eye(5)
    leaks = 10 ** (-8 / 20) * apart[0, 1] / apart * np.exp(1j - 2j * np.pi * apart)
    coupled = RING.with_response(coupling=np.where(np.eye(5), 1, leaks))
    truth = rng.uniform(-180, 180, (TRIALS, 1)) + rng.uniform(40, 180, (TRIALS, 1)) * np.array(
        [0, 1]
    )
    level = partial(cb.estimate, recorded(coupled.steering(truth), 20), elevation_deg=0)
    judge("Coupled ring, two sources: positions only", level(RING), truth)
    table = cb.Array.measured(TURNS, coupled.steering(TURNS).T + 0.01 * gaussian(36, 5))
    judge("The same: a table every 10°, with 1% of noise", level(table), truth)
    for name, angles in ("a turntable run", TURNS), ("one beacon", TURNS[2:3]):
        found = cb.calibrate(recorded(coupled.steering(angles[:, None]), 30), RING, angles)
        judge(f"The same: `calibrate` on {name}", level(RING, calibration=found), truth)

    truth, fits = rng.uniform(-180, 180, (20, 20, 1)), []
    for angles in truth:
        phases, decibels = rng.normal(0, [[[7]], [[0.8]]], (2, 5, 1))
        gains = 10 ** (decibels / 20) * np.exp(1j * np.radians(phases))
        found = cb.calibrate(recorded(gains * RING.steering(TURNS[:, None]), 15), RING)
        data = recorded(gains * RING.steering(angles), 20)
        fits.append([data, data / found.gains[:, None]])
    for name, data in zip(
        ["as stated", "with its own gains"], np.swapaxes(fits, 0, 1), strict=True
    ):
        fit = cb.estimate(np.concatenate(data), RING, elevation_deg=0)
        judge(f"20 rings with 7° and 0.8 dB of error: {name}", fit, np.concatenate(truth))

    if seasonde:
        rows = np.loadtxt(seasonde, delimiter=",", skiprows=1)
        angles, measured = rows[:, 0], np.ascontiguousarray(rows[:, 1:]).view(complex)
        others = np.flatnonzero(np.arange(len(rows) // 5 * 5) % 5)
        fit = cb.estimate(
            recorded(measured[others, :, None], 30), cb.Array.measured(angles[::5], measured[::5])
        )
        judge("SeaSonde: every fifth row as the table", fit, angles[others, None])

    header("Scene, counted", "Plane waves", "Table", "Ratio")
    for name, array, angles, free in (
        ("2 sources on 5 sensors", RING, ([10, 70], 0), 0),
        ("2 sources on 5 sensors, both angles", RING, ([10, 70], [20, 50]), None),
        ("3 sources on 16 sensors", cb.uca(16, 1.2), ([-100, 10, 70], 0), 0),
    ):
        around, up = (
            np.arange(0, 360, 5 if free == 0 else 10),
            np.arange(0, 91, 10) if free is None else np.zeros(1),
        )
        grid = np.moveaxis(array.steering(*np.meshgrid(around, up, indexing="ij")), 1, 2)
        data = cb.simulate(array, *angles, trials=50, **flaws_of("good")).data
        both = array, cb.Array.measured(around, grid, elevation_deg=up)
        calls = [partial(cb.estimate, data, each, elevation_deg=free, threads=1) for each in both]
        plane, tabulated = np.array(fastest(*calls)) / 50
        row(name, f"{plane * 1e6:.0f} µs", f"{tabulated * 1e6:.0f} µs", f"{tabulated / plane:.1f}")


def bounds():
    header("Scene", "Count right", "RMSE", "Over the root of the bound", "Covered", "A block")
    line, sparse = cb.ula(16), cb.Array(np.array([0, 3, 5, 6, 9, 10, 12, 15, 20, 25]) / 2)
    near, crowd = (
        {"range": [10, 40], "snr_db": 10, "snapshots": 200},
        {"snr_db": 0, "snapshots": 500},
    )
    for name, array, azimuth, scene, options, field in (
        ("Ranges of 10 and 40 wavelengths", line, [-20, 30], near, {"range": (5, 100)}, "range"),
        (
            "14 sources on 10 sensors",
            sparse,
            np.linspace(-60, 60, 14),
            crowd,
            {"uncorrelated": True},
            "azimuth_deg",
        ),
    ):
        data = cb.simulate(array, azimuth, trials=100, seed=14, **scene).data
        fit, error = (
            cb.estimate(data, array, **options),
            {"range": "range_std"}.get(field, "azimuth_std_deg"),
        )
        bound = getattr(cb.crb(array, azimuth, uncorrelated=field != "range", **scene), error)
        right = fit.count == len(azimuth)
        errors = getattr(fit, field)[right, : len(azimuth)] - scene.get("range", azimuth)
        inside = abs(errors) < 1.96 * getattr(fit, error)[right, : len(azimuth)]
        (seconds,) = fastest(partial(cb.estimate, data[0], array, **options))
        sizes = (f"{np.sqrt(np.mean(each**2)):.2f}" for each in (errors, errors / bound))
        row(name, f"{right.mean():.0%}", *sizes, f"{inside.mean():.0%}", f"{seconds * 1e3:.1f} ms")


if __name__ == "__main__":
    responses(sys.argv[1] if sys.argv[1:] else None)
    bounds()

"""How often the 95% ellipse of `locate` holds the emitter, and how long many bearings take.

    python benchmarks/locate.py [coverage] [speed] [--trials 300] [--only TEXT] [--seed 1000]

Stations are 3 to 6 km from the emitter. A drive is 4 km of winding road about 1 km from it.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import duration, header, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fields import drive, holds, stations, towards

import crossbearing as cb


def drawn(field, count, shared_deg, own_deg, std_deg, **options):
    def trial(rng):
        positions, azimuth_deg, emitter = field(rng, count, shared_deg, own_deg, **options)
        return list(cb.locate_emitters(positions, azimuth_deg, std_deg)), emitter

    return trial


def estimated(rng, moving):
    """The default estimator's bearings and errors, from arrays of the good grade."""
    positions, _, emitter = drive(rng, 100, 0, 0) if moving else stations(rng, 50, 0, 0)
    heading = np.repeat(rng.uniform(0, 360, 3), 50)
    if moving:
        heading = np.degrees(np.arctan2(*np.gradient(positions, axis=0).T))
    azimuth = towards(positions, emitter) - 90 + heading
    if moving:
        azimuth = np.where(rng.random(100) < 1 / 3, rng.uniform(-180, 180, 100), azimuth)

    def gaussian(*shape):
        return rng.normal(0, 0.5**0.5, (*shape, 2)).view(complex)[..., 0]

    array, count = cb.uca(5, 0.35), 1 if moving else 3
    gains = 10 ** (rng.normal(0, 0.3, (count, 5, 1)) / 20 + 0j)
    gains *= np.exp(1j * np.radians(rng.normal(0, 3, gains.shape)))
    leaks = 0.02 * gaussian(count, 5, 5) * np.roll(np.eye(5), 1, axis=0)
    response = np.repeat(gains * (np.eye(5) + leaks + leaks.mT), len(azimuth) // count, axis=0)
    data = 3 * response @ array.steering(azimuth[:, None]) * gaussian(len(azimuth), 1, 200)
    fit = cb.estimate(data + gaussian(*data.shape), array, elevation_deg=0)
    block, source = np.nonzero(np.isfinite(fit.azimuth_deg))
    fixes = cb.locate_emitters(
        positions[block],
        bearing_deg=heading[block] - fit.azimuth_deg[block, source],
        std_deg=fit.azimuth_std_deg[block, source],
        heading_deg=heading[block],
    )
    return list(fixes), emitter


SCENES = {
    "Three stations, one bearing each": drawn(stations, 1, 0, 2, 2),
    "Three stations, 1,000 each; half the variance is shared": drawn(stations, 1000, 1, 1, 2**0.5),
    "The same; the stated error leaves the shared one out": drawn(stations, 1000, 1, 1, 1),
    "The same; no error is shared": drawn(stations, 1000, 0, 1, 1),
    "Three stations, from samples": partial(estimated, moving=False),
    "A drive of 200, a third wild": drawn(drive, 200, 0, 3, 3),
    "The same with a heading 2° off": drawn(drive, 200, 2, 2, 8**0.5),
    "The same with no errors stated": drawn(drive, 200, 2, 2, None),
    "A drive, a third 10° to 60° off": drawn(drive, 200, 0, 3, 3, kind="near"),
    "A drive, a third in runs from reflectors": drawn(drive, 200, 1, 2, 5**0.5, kind="runs"),
    "A drive of 100 from samples, a third wild": partial(estimated, moving=True),
}


def coverage(options):
    header(
        "Scene",
        "`ok`",
        "Holds the truth",
        "Median miss",
        "Median half-axis",
        "A false second, `ok`",
    )
    for name, scene in SCENES.items():
        if options.only in name:
            rng = np.random.default_rng(options.seed)
            figures = []
            for fixes, emitter in (scene(rng) for _ in range(options.trials)):
                fix, miss = fixes[0], np.hypot(*(fixes[0].position - emitter))
                second = any(other.status == "ok" for other in fixes[1:])
                figures.append(
                    (fix.status == "ok", holds(fix, emitter), second, miss, fix.ellipse[0])
                )
            ok, held, second = (f"{share:.1%}" for share in np.mean(figures, axis=0)[:3])
            row(name, ok, held, *(f"{m:.0f} m" for m in np.nanmedian(figures, axis=0)[3:]), second)


def speed(options):
    header("100,000 bearings", "Time")
    rng = np.random.default_rng(options.seed)
    fields = {"Three stations": stations(rng, 33_334, 1, 1), "A drive": drive(rng, 100_000, 1, 1)}
    for name, (positions, azimuth_deg, _) in fields.items():
        began = time.perf_counter()
        list(cb.locate_emitters(positions, azimuth_deg, 2**0.5))
        row(name, duration(time.perf_counter() - began))


if __name__ == "__main__":
    parts = {"coverage": coverage, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--only", default="", help="run the scenes whose names hold this")
    parser.add_argument("--seed", type=int, default=1000)
    given = parser.parse_args()
    for part in given.parts:
        parts[part](given)

"""Whether the default estimator's counts and error bars are right, above the threshold SNR."""

import dataclasses

import numpy as np
from scenes import HARD, Scene
from timing import header, row

TRIALS, ABOVE_DB = 4000, 12


def measure(scene: Scene) -> None:
    data = dataclasses.replace(scene, snr_db=scene.snr_db + ABOVE_DB).draw(TRIALS)
    noise = dataclasses.replace(scene, azimuth_deg=[], power_db=0, correlation=0).draw(TRIALS)
    fit = scene.estimate(data, threads=None)
    counts, alarms = (scene.estimate(x, sources=None, threads=None).count for x in (data, noise))
    covered = abs(fit.azimuth_deg - np.sort(scene.azimuth_deg)) <= 1.96 * fit.azimuth_std_deg
    shares = covered.mean(), np.mean(counts == scene.sources), np.mean(alarms > 0)
    row(scene.name, *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    header("Scene", "Within ±1.96 errors", "Count right", "A source in noise alone")
    for scene in HARD:
        measure(scene)

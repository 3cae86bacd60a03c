"""Whether the default call is right on imperfect arrays. It is told neither count nor flaws.

python benchmarks/trust.py

An answer is right if its count is, and every source is within 10 degrees. Coverage is that of the
95% intervals of right answers. A misleading answer is one that is not right and has the status ok.
"""

import numpy as np
from scenes import GRADES, SPARSE, Scene
from timing import header, row

import crossbearing as cb

TRIALS, SEED, GROSS_DEG = 1000, 11, 10

SCENES = [
    Scene("Noise alone, a circle of 5", cb.uca(5, 0.3), [], 0, 2048),
    Scene("One faint, a circle of 5", cb.uca(5, 0.3), [-55], -8, 2048),
    Scene("Three, a circle of 6", cb.uca(6, 0.4), [-150, -40, 75], 18, 2048, 0, [0, -3, -8]),
    Scene("One, a line of 4", cb.ula(4), [-17], 25, 500),
    Scene("A pair 8° apart, a line of 10", cb.ula(10), [14, 22], 15, 300),
    Scene("A pair 40 dB apart, a line of 10", cb.ula(10), [-33, 9], 40, 500, 0, [0, -40]),
    Scene("A source and its echo, a line of 10", cb.ula(10), [-6, 38], 15, 150, 1, [0, -4]),
    Scene("Five, a line of 14", cb.ula(14), [-52, -20, -3, 11, 34], 15, 150, 0, [0, -9, 5, -12, 0]),
    Scene("Two, a sparse line of 6", SPARSE, [-40, 19], 15, 200),
    Scene("Two, a panel of 4 by 4", cb.ura(4, 4), [-25, 30], 10, 100, 0, [0, -10]),
    Scene("Three in one snapshot, a line of 20", cb.ula(20), [-31, 4, 26], 30, 1),
]


def measure(scene: Scene, grade: str) -> str:
    fit = scene.estimate(scene.draw(TRIALS, grade, SEED), sources=None, threads=None)
    counted = fit[fit.count == scene.sources]
    errors = abs(counted.azimuth_deg[:, : scene.sources] - scene.azimuth_deg)
    near = np.all(errors < GROSS_DEG, axis=1)
    misleading = np.sum(fit.status == "ok") - np.sum(counted.status[near] == "ok")
    covered = (errors < 1.96 * counted.azimuth_std_deg[:, : scene.sources])[near]
    coverage = f"{100 * covered.mean():.0f}" if covered.size else "–"
    return f"{100 * near.sum() / TRIALS:.1f} / {coverage} / {100 * misleading / TRIALS:.1f}"


if __name__ == "__main__":
    print("Right / covered / misleading, in percent")
    header("Scene", *map(str.capitalize, GRADES))
    for scene in SCENES:
        row(scene.name, *(measure(scene, grade) for grade in GRADES))

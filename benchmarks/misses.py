"""How often the search misses the best likelihood that a slow, independent search can find.

python benchmarks/misses.py [DEVICE]

The reference starts from the truth and from random directions, moves one source at a time to its
best place on a grid, and finishes by BFGS, all in NumPy. A miss is an answer that is more than 0.05
nat less likely. The exit status is 1 if more than 0.5% of all trials are misses.
"""

import runpy
import sys
from pathlib import Path

import numpy as np
from scenes import HARD, Scene
from scipy.optimize import minimize
from timing import header, row

TRIALS, STARTS, SWEEPS, TOLERANCE_NATS, ALLOWED = 200, 5, 2, 0.05, 0.005
GRID = np.arange(-179.0, 180, 2)

literal_cost = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "truth.py"))["cost"]


def cost(azimuths: np.ndarray, method: str, scene: Scene, block: np.ndarray) -> np.ndarray:
    apart = azimuths + 1e-4 * np.argsort(np.argsort(azimuths))  # merged sources keep their rank
    return literal_cost(method, scene.array.steering(apart), block)


def reference(method: str, scene: Scene, block: np.ndarray, random: np.random.Generator) -> float:
    grid = GRID if scene.array.positions[:, 0].any() else GRID[abs(GRID) < 90]
    sets = random.choice(grid, (STARTS, scene.sources))
    for k in list(range(scene.sources)) * SWEEPS:
        moved = np.where(np.arange(scene.sources) == k, grid[:, None], sets[:, None])
        sets[:, k] = grid[cost(moved, method, scene, block).argmin(axis=1)]
    best = sets[cost(sets, method, scene, block).argmin()]
    starts = best, np.array(scene.azimuth_deg, float)
    return min(minimize(cost, start, (method, scene, block), tol=1e-3).fun for start in starts)


def shortfalls(method: str, scene: Scene, device: str) -> np.ndarray:
    data, random = scene.draw(TRIALS), np.random.default_rng(0)
    fit = scene.estimate(data, method=method, device=device)
    return np.array(
        [
            cost(found, method, scene, block) - reference(method, scene, block, random)
            for found, block in zip(fit.azimuth_deg, data, strict=True)
        ]
    )


def main(device: str = "cpu") -> bool:
    header("Scene", "`sml` missed", "`dml` missed", "The reference missed")
    missed = []
    for scene in HARD:
        gaps = np.array([shortfalls(method, scene, device) for method in ("sml", "dml")])
        missed.append(np.mean(~(gaps <= TOLERANCE_NATS), axis=1))
        row(scene.name, *(f"{x:.1%}" for x in (*missed[-1], np.mean(gaps < -TOLERANCE_NATS))))
    return np.mean(missed) <= ALLOWED


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))

"""Every narrowband method through every interface, from small problems to large, on one thread.

python benchmarks/methods.py [METHOD ...]

Times are for one block. The command line reads a batch from a .npy file and writes CSV; its
start-up is left out here, and is in startup.py.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from scenes import Scene, doa_py, spaced
from threadpoolctl import threadpool_limits
from timing import duration, fastest, header, ratio, row

from crossbearing.cli.app import run
from crossbearing.estimation.methods import TABLE

SIZES = [  # sensors, sources, snapshots
    (4, 1, 1),
    (4, 1, 100),
    (10, 2, 100),
    (10, 2, 100_000),
    (64, 1, 1),
    (64, 8, 1000),
    (256, 2, 1000),
    (256, 16, 1000),
]
WITH_PEER = "music", "root-music", "esprit"
MOST_SYMBOLS = 1000  # ce-ml samples every one, which the paper admits is infeasible for many
MOST_PRODUCTS = 100_000  # for each sample of ce-ppml; past it a block takes seconds


def command(method: str, scene: Scene, file: Path) -> None:
    options = f"--array ula:{scene.array.sensors} --sources {scene.sources} --method {method}"
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        words = [
            "estimate",
            str(file),
            *options.split(),
            "--snapshot-axis=2",
            "--format=csv",
            "--threads=1",
        ]
        assert run(words) == 0


def measure(method: str, scene: Scene, file: Path) -> list[str]:
    if method == "ce-ml" and scene.sources * scene.snapshots > MOST_SYMBOLS:
        return ["–"]
    if method == "ce-ppml" and scene.array.sensors**2 * scene.sources > MOST_PRODUCTS:
        return ["–"]
    [block] = scene.draw(1)
    [rough] = fastest(lambda: scene.estimate(block, method=method), budget=0)
    batch = scene.draw(int(np.clip(min(0.2 / rough, 5e7 / block.nbytes), 2, 5000)))
    np.save(file, batch)
    few = batch[: max(1, len(batch) // 50)]
    jobs = [
        lambda: [scene.estimate(block, method=method) for block in few],
        lambda: scene.estimate(batch, method=method),
        lambda: command(method, scene, file),
    ]
    if method in WITH_PEER and scene.snapshots > 1:  # doa-py fails on one snapshot
        peer = doa_py(method, scene)
        jobs.append(lambda: [peer(block) for block in few])
    times = np.divide(fastest(*jobs), [len(few), len(batch), len(batch), len(few)][: len(jobs)])
    lead = [f"({ratio(times[3] / times[0])})"] if len(times) > 3 else []
    return [" / ".join(map(duration, times[:3])), *lead]


def main() -> None:
    methods = sys.argv[1:] or list(TABLE)
    print("Single call / batch / command line (and our single call's lead over doa-py's)")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for first in range(0, len(methods), 4):
            group = methods[first : first + 4]
            header("Sensors / sources / snapshots", *(f"`{method}`" for method in group))
            for size in SIZES:
                scene, file = spaced(*size), Path(folder, "blocks.npy")
                row(scene.name, *(" ".join(measure(method, scene, file)) for method in group))


if __name__ == "__main__":
    main()

"""The default estimator against doa-py's root-MUSIC and ESPRIT: same data, one thread.

Arrays are of the "good" grade. doa-py is always told the number of sources. Times are means over
64 blocks. A single call includes all of Python's overhead, and ours also returns errors, powers and
a status. doa-py has no batch call, so one time serves for both.
"""

from scenes import Scene, doa_py, spaced
from threadpoolctl import threadpool_limits
from timing import duration, fastest, header, ratio, row

import crossbearing as cb

BLOCKS, BATCH = 64, 1024
FIVE, EIGHT = (-52, -20, -3, 7, 34), (-47, -33, -30, -8, -2, 12, 15, 41)

SCENES = [
    *(
        Scene(f"{sensors} sensors, {name}", cb.ula(sensors), azimuths, snr_db, snapshots, *others)
        for sensors, snapshots in ((8, 100), (12, 200), (16, 100))
        for name, azimuths, snr_db, *others in (
            ("1 source", [23], 20),
            ("2 sources", [-12, 23], 0),
            ("3 sources", [-41, -12, 23], 10),
            ("3 unequal", [-41, -12, 23], 20, 0, [0, -10, -20]),
            ("2 coherent", [-12, 23], 10, 1),
            ("3 coherent", [-41, -12, 23], 10, 1),
        )
    ),
    Scene("10 sensors, 5 sources", cb.ula(10), FIVE, 0, 30),
    Scene("32 sensors, 8 correlated", cb.ula(32), EIGHT, -5, 40, 0.5),
    Scene(**vars(spaced(128, 4, 200)) | {"name": "128 sensors, 4 sources"}),
]


def compare(scene: Scene) -> None:
    batch = scene.draw(BATCH if scene.array.sensors < 32 else BLOCKS, "good")
    blocks = list(batch[:BLOCKS])
    array, sources = scene.array, scene.sources
    estimators = doa_py("root-music", scene), doa_py("esprit", scene)
    times = fastest(
        *(lambda peer=peer: [peer(block) for block in blocks] for peer in estimators),
        lambda: [cb.estimate(block, array) for block in blocks],
        lambda: cb.estimate(batch, array, threads=1),
        lambda: [cb.estimate(block, array, sources) for block in blocks],
        lambda: cb.estimate(batch, array, sources, threads=1),
        budget=0.6,
    )
    sizes = BLOCKS, BLOCKS, BLOCKS, len(batch), BLOCKS, len(batch)
    root_music, esprit, *ours = (seconds / size for seconds, size in zip(times, sizes, strict=True))
    leads = (f"{duration(seconds)} ({ratio(root_music / seconds)})" for seconds in ours)
    row(scene.name, duration(root_music), duration(esprit), *leads)


if __name__ == "__main__":
    ours = "Counting, single", "Counting, batch", "Told, single", "Told, batch"
    header("Scene", "root-MUSIC", "ESPRIT", *ours)
    with threadpool_limits(1):
        for scene in SCENES:
            compare(scene)

"""The default estimator against doa-py's root-MUSIC and ESPRIT: same data, one thread.

Times are means over 64 blocks. A single call includes all of Python's overhead, and ours also
returns errors, powers and a status. doa-py has no batch call, so one time serves for both.
"""

from scenes import Scene, doa_py, spaced
from threadpoolctl import threadpool_limits
from timing import duration, fastest, header, ratio, row

import crossbearing as cb

BLOCKS, BATCH = 64, 1024
FIVE, EIGHT = (-52, -20, -3, 7, 34), (-47, -33, -30, -8, -2, 12, 15, 41)

SCENES = [
    *(
        Scene(f"{sensors} sensors, {name}", cb.ula(sensors), azimuths, snr_db, 100, correlation)
        for sensors in (8, 10, 16)
        for name, azimuths, snr_db, correlation in (
            ("1 source", [23], 0, 0),
            ("2 sources", [-12, 23], 0, 0),
            ("3 sources", [-41, -12, 23], 0, 0),
            ("3 coherent", [-41, -12, 23], 10, 1),
        )
    ),
    Scene("10 sensors, 5 sources", cb.ula(10), FIVE, 0, 30),
    Scene("32 sensors, 8 correlated", cb.ula(32), EIGHT, -5, 40, 0.5),
    Scene(**vars(spaced(128, 4, 200)) | {"name": "128 sensors, 4 sources"}),
]


def compare(scene: Scene) -> None:
    batch = scene.draw(BATCH if scene.array.sensors < 32 else BLOCKS)
    blocks = list(batch[:BLOCKS])
    array, sources = scene.array, scene.sources
    estimators = doa_py("root-music", scene), doa_py("esprit", scene)
    *looped, together, counting = fastest(
        lambda: [cb.estimate(block, array, sources) for block in blocks],
        *(lambda peer=peer: [peer(block) for block in blocks] for peer in estimators),
        lambda: cb.estimate(batch, array, sources, threads=1),
        lambda: [cb.estimate(block, array) for block in blocks],
        budget=0.6,
    )
    single, root_music, esprit = (seconds / BLOCKS for seconds in looped)
    each = together / len(batch)
    row(
        scene.name,
        *map(duration, (single, each, root_music, esprit)),
        *(f"{ratio(peer / single)}, {ratio(peer / each)}" for peer in (root_music, esprit)),
        duration(counting / BLOCKS),
    )


if __name__ == "__main__":
    leads = "Over root-MUSIC", "Over ESPRIT"
    header("Scene", "Single", "In a batch", "root-MUSIC", "ESPRIT", *leads, "Single, counting")
    with threadpool_limits(1):
        for scene in SCENES:
            compare(scene)

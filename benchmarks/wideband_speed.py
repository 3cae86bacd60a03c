"""Time for one block on one thread, transform included, against pyroomacoustics.

The peers' steering tables are built beforehand, and they analyse 300-3500 Hz to our 300-7000 Hz.
The ratio is to the faster peer, with every method told the number of sources.
"""

from functools import partial

import numpy as np
from timing import duration, fastest, header, ratio, row
from wideband_scenes import RATE, SOUNDS, peer, room, run_peer

import crossbearing as cb

CASES = [  # seconds, microphones, sources, angles
    (3, 4, 1, 1),
    (3, 4, 2, 1),
    (3, 6, 3, 1),
    (3, 8, 2, 1),
    (3, 8, 4, 1),
    (0.5, 4, 2, 1),
    (12, 4, 2, 1),
    (3, 4, 2, 2),
    (3, 8, 2, 2),
]


def main() -> None:
    sizes = "Seconds", "Microphones", "Sources", "Angles"
    header("Sound", *sizes, "SRP", "NormMUSIC", "Ours", "Ratio", "Ours, counting")
    for sound in "speech", "noise":
        for seconds, sensors, sources, angles in CASES:
            scene = room(sensors + sources, SOUNDS[sound], sensors, sources)
            scene = scene._replace(samples=np.tile(scene.samples, 4)[:, : int(seconds * RATE)])
            counting = partial(
                cb.estimate_wideband,
                scene.samples,
                cb.Array(scene.positions, unit="m"),
                sample_rate=RATE,
                elevation_deg=0 if angles == 1 else None,
            )
            finders = (peer(name, scene, angles == 2) for name in ("SRP", "NormMUSIC"))
            jobs = [partial(run_peer, finder, scene) for finder in finders]
            *peers, told, counted = fastest(
                *jobs, partial(counting, sources=sources), counting, budget=1
            )
            times = map(duration, (*peers, told))
            gain = ratio(min(peers) / told)
            row(sound, seconds, sensors, sources, angles, *times, gain, duration(counted))


if __name__ == "__main__":
    main()

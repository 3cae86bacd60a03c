"""Time for one block on one thread, transform included, against pyroomacoustics.

The peers' steering tables are built beforehand, and they analyse 300-3500 Hz to our 300-7000 Hz.
"""

import timeit
from collections.abc import Callable
from typing import Any

from wideband_scenes import SOUNDS, ours, peer, room, run_peer

CASES = (4, 1, 1), (4, 2, 1), (6, 3, 1), (8, 2, 1), (8, 4, 1), (4, 2, 2), (8, 2, 2)


def milliseconds(repeat: int, work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    return 1e3 * min(timeit.repeat(lambda: work(*arguments, **options), number=1, repeat=repeat))


def main() -> None:
    print("| Sound, 3 s | Microphones | Sources | Angles | Ours, ms | SRP | NormMUSIC | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    for sound in "speech", "noise":
        for sensors, sources, angles in CASES:
            scene = room(sensors + sources, SOUNDS[sound], sensors, sources)
            finders = [peer(name, scene, angles == 2) for name in ("SRP", "NormMUSIC")]
            times = [milliseconds(15 if angles == 1 else 3, run_peer, f, scene) for f in finders]
            own = milliseconds(15, ours, scene, elevation_deg=0 if angles == 1 else None)
            print(
                f"| {sound} | {sensors} | {sources} | {angles} | "
                f"{own:.1f} | {times[0]:.1f} | {times[1]:.1f} | {min(times) / own:.1f} |"
            )


if __name__ == "__main__":
    main()

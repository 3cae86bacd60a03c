"""Sources missed by over 10° in azimuth in simulated rooms, against pyroomacoustics.

Usage: python benchmarks/wideband_rooms.py [speech|noise|machinery|FOLDER] [ROOMS] [FIRST_SEED]

A FOLDER holds WAV files for the sources to play.
Every method is told the number of sources. Each peer is run on two bands and keeps the better.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from wideband_scenes import PEERS, SOUNDS, excerpts, ours, pair_up, peer, room, run_peer


def main(sound: str = "speech", rooms: str = "200", first_seed: str = "5000") -> None:
    signal = SOUNDS.get(sound) or excerpts(Path(sound))
    missed, counted, total = Counter(), Counter(), 0
    covered: dict[str, list[bool]] = {"azimuth": [], "elevation": []}
    for seed in range(int(first_seed), int(first_seed) + int(rooms)):
        scene = room(seed, signal)
        total += len(scene.azimuth_deg)
        for name in PEERS:
            for top_hz in 3500, 7000:
                errors, _ = pair_up(scene, run_peer(peer(name, scene), scene, top_hz))
                missed[name, top_hz] += np.sum(errors > 10)
        for name, elevation in ("azimuth alone", 0), ("both angles", None):
            fit = ours(scene, elevation_deg=elevation)
            errors, partners = pair_up(scene, fit.azimuth_deg)
            missed[name] += np.sum(errors > 10)
            count = ours(scene, elevation_deg=elevation, sources=None).count
            counted[name] += count == len(scene.azimuth_deg)
        if scene.exact:
            covered["azimuth"] += list(errors < 2 * fit.azimuth_std_deg[partners])
        if scene.exact and not scene.line:
            errors = abs(fit.elevation_deg[partners] - scene.elevation_deg)
            covered["elevation"] += list(errors < 2 * fit.elevation_std_deg[partners])

    print(f"| Method | Missed, of {total} | Count right, of {rooms} |\n|---|---|---|")
    for name in counted:
        print(f"| Ours, {name} | {missed[name]} | {counted[name]} |")
    for name in PEERS:
        print(f"| {name} | {min(missed[name, 3500], missed[name, 7000])} | |")
    print()
    for name, inside in covered.items():
        print(f"Within two standard errors in {name}: {np.mean(inside):.0%} of {len(inside)}")


if __name__ == "__main__":
    main(*sys.argv[1:])

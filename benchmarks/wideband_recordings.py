"""Errors on real microphones.

Usage: python benchmarks/wideband_recordings.py RESPEAKER_FOLDER EPFL_FOLDER

The first folder holds the WAV files of github.com/BrownsugarZeer/Multi_SSL, whose names give the
sources' angles. The second holds the impulse responses rir_MIC_SPEAKER.wav of Robin Scheibler and
Miranda Kreković, from github.com/LCAV/TimeDomainAcousticRakeReceiver.
"""

import itertools
import re
import sys
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import fftconvolve
from wideband_scenes import PEERS, Scene, ours, pair_up, peer, run_peer

from crossbearing.arrays.geometry import unit_vector

BOARD = 0.02285 * np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
LINE = np.outer(np.arange(8), [0, -0.08, 0])
SPEAKERS_DEG = np.array(
    [30.82, 24.57, 17.62, 10.11, 2.22, -5.75, 39.59, 32.36, 23.77, 13.88, 3.08, -7.95]
)


def respeaker(folder: Path) -> None:
    print("| File | Counted | Worst in azimuth | Worst on the great circle |\n|---|---|---|---|")
    for path in sorted(folder.glob("*.wav")):
        truth = np.array(re.findall(r"a(-?\d+)e(\d+)", path.stem), float).T
        scene = Scene(soundfile.read(path)[0].T[1:5], BOARD, *truth)
        fit = ours(scene)
        errors, partners = pair_up(scene, fit.azimuth_deg)
        found = unit_vector(fit.azimuth_deg, fit.elevation_deg)[partners]
        arcs = np.degrees(np.arccos(np.vecdot(found, unit_vector(*truth))))
        counted = f"{ours(scene, sources=None).count} of {len(errors)}"
        print(f"| {path.stem} | {counted} | {errors.max():.1f}° | {arcs.max():.1f}° |")


def epfl_scenes(folder: Path) -> tuple[list[Scene], list[Scene]]:
    """Two seconds of white noise, taken after the room has filled so that there is no onset."""
    rng = np.random.default_rng(2000)
    responses = [
        np.array([soundfile.read(folder / f"rir_{m}_{s}.wav")[0] for m in range(1, 9)])
        for s in range(1, 13)
    ]

    def play(*speakers: int) -> Scene:
        noises = rng.standard_normal((len(speakers), 1, 24_000))
        heard = map(fftconvolve, noises, [responses[s] for s in speakers])
        truth = SPEAKERS_DEG[list(speakers)]
        return Scene(sum(x[:, 8000:24_000] for x in heard), LINE, truth, 0 * truth, 8000, 345.36)

    singles = [play(s) for s in range(12)]
    pairs = [
        play(*p) for p in itertools.combinations(range(12), 2) if np.ptp(SPEAKERS_DEG[[*p]]) >= 20
    ]
    return singles, pairs


def epfl(folder: Path) -> None:
    singles, pairs = epfl_scenes(folder)
    print(f"| Method | Mean error, one speaker | Pairs within 5°, of {len(pairs)} |\n|---|---|---|")
    for name in "Ours", *PEERS:
        errors = []
        for scene in singles + pairs:
            found = run_peer(peer(name, scene), scene) if name in PEERS else ours(scene).azimuth_deg
            errors.append(pair_up(scene, found)[0].max())
        print(f"| {name} | {np.mean(errors[:12]):.1f}° | {np.sum(np.array(errors[12:]) <= 5)} |")
    right = [ours(s, sources=None).count == len(s.azimuth_deg) for s in singles + pairs]
    covered = []
    for scene in singles + pairs:
        errors, partners = pair_up(scene, (fit := ours(scene)).azimuth_deg)
        covered += list(errors < 2 * fit.azimuth_std_deg[partners])
    print(f"\nWithin two standard errors: {np.mean(covered):.0%} of {len(covered)}")
    print(f"Counted right: {sum(right[:12])} of 12 single speakers, {sum(right[12:])} pairs")


if __name__ == "__main__":
    respeaker(Path(sys.argv[1]))
    print()
    epfl(Path(sys.argv[2]))

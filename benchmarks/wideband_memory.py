"""Peak memory and time of `crossbearing estimate` on ever longer WAV files (Linux or macOS)."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from wideband_scenes import RATE, room


def main(*minutes: str) -> None:
    scene = room(0, sensors=4, sources=2)
    clip = scene.samples.T / abs(scene.samples).max()
    print("| Minutes | Seconds | Peak memory, MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        sound, positions = Path(folder, "sound.wav"), Path(folder, "positions.csv")
        np.savetxt(positions, scene.positions, delimiter=",", header="x,y,z", comments="")
        for length in map(int, minutes or (5, 60)):
            with soundfile.SoundFile(sound, "w", RATE, 4) as file:
                for _ in range(length * 60 * RATE // len(clip)):
                    file.write(clip)
            start = time.perf_counter()
            command = ["-m", "crossbearing", "estimate", sound, "--array", positions]
            child = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL)
            _, code, usage = os.wait4(child.pid, 0)
            if code:
                sys.exit("the command failed")
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            print(f"| {length} | {time.perf_counter() - start:.0f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])

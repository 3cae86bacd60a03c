"""How fast, and in how much memory, `crossbearing estimate` goes through a long recording.

    python benchmarks/streaming.py [--gigabytes 4] [--only NAME]

The recording is a KrakenSDR's full rate, 5 channels at 2.4 MS/s, of two sources that are counted
in every block. Times are those of the whole command, start-up included, on a file just written:
the median of three runs.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

RATE, FREQUENCY, FRAME = 2_400_000, 433_000_000, 2**20
ARRAY, AZIMUTH_DEG = "kraken:0.25m", (-100, 40)
RAW = f"--frequency {FREQUENCY} --sample-rate {RATE}"
CASES = {  # name: (file, piped, flags)
    "cf32 file": ("a.cf32", False, RAW),
    "cf32 file, 200 kHz selected": ("a.cf32", False, f"{RAW} --offset 300k --bandwidth 200k"),
    "cf32 file, blocks of 4,096": ("a.cf32", False, f"{RAW} --block 4096"),
    "cf32 through a pipe": ("a.cf32", True, f"{RAW} --datatype cf32"),
    "cu8 file": ("a.cu8", False, RAW),
    "Heimdall file": ("a.iq", False, ""),
    "Heimdall through a pipe": ("a.iq", True, ""),
}


def write(path: Path, frames: int) -> None:
    import crossbearing as cb

    x = cb.simulate(cb.parse_array(ARRAY), AZIMUTH_DEG, snapshots=FRAME, frequency=FREQUENCY).data
    x = x.astype(np.complex64)
    frame = x.T.tobytes()
    if path.suffix == ".cu8":
        frame = (np.frombuffer(frame, np.float32) * 20 + 128).clip(0, 255).astype("u1").tobytes()
    elif path.suffix == ".iq":
        fields = 0x2BF7B95A, 5, FREQUENCY, RATE, FRAME, 32, 1, 1
        frame = struct.pack("<I24xI8xQ8xQI32xI132xII780x", *fields) + x.tobytes()
    with path.open("wb") as file:
        for _ in range(frames):
            file.write(frame)
        os.fsync(file.fileno())  # so that writing to disk does not compete with the run


def measure(path: Path, piped: bool, flags: str) -> tuple[float, float, float]:
    """Seconds, peak megabytes, and the share of blocks with both sources within a degree."""
    output = path.with_name("bearings.json")
    line = f"-m crossbearing estimate --array {ARRAY} --elevation 0 {flags}".split()
    line += ["-" if piped else str(path), "--output", str(output)]
    began = time.perf_counter()
    feeder = subprocess.Popen(["cat", path], stdout=subprocess.PIPE) if piped else None
    child = subprocess.Popen(
        [sys.executable, *line], stdin=feeder and feeder.stdout, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"failed: python {' '.join(line)}")
    with output.open() as lines:
        found = ([s["azimuth_deg"] for s in json.loads(line)["sources"]] for line in lines)
        right = [len(block) == 2 and np.allclose(block, AZIMUTH_DEG, atol=1) for block in found]
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), np.mean(right)


def write_apart(path: Path, frames: int) -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, __file__, "--write", path, str(frames)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4, help="of cf32; cu8 has a quarter")
    parser.add_argument("--only", default="", help="run the cases whose names hold this")
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        return write(Path(options.write[0]), int(options.write[1]))
    frames = int(np.ceil(options.gigabytes * 1e9 / (FRAME * 5 * 8)))
    duration = frames * FRAME / RATE
    print(f"| {duration:.0f} s of signal | Size | Time | Times real time | Peak memory | Right |")
    print("|---|---:|---:|---:|---:|---:|")
    for file in dict.fromkeys(file for name, (file, *_) in CASES.items() if options.only in name):
        with tempfile.TemporaryDirectory() as folder:
            path, short = Path(folder) / file, Path(folder) / f"short-{file}"
            write_apart(short, 1)
            measure(short, False, RAW)  # compiles
            write_apart(path, frames)
            for name, (own, piped, flags) in CASES.items():
                if own == file and options.only in name:
                    runs = [measure(path, piped, flags) for _ in range(3)]
                    seconds, megabytes, right = np.median(runs, axis=0)
                    print(
                        f"| {name} | {path.stat().st_size / 1e9:.1f} GB | {seconds:.1f} s "
                        f"| {duration / seconds:.1f} | {megabytes:.0f} MB | {right:.1%} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()

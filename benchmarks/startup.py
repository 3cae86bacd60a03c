"""How long the command line keeps a user waiting.

python benchmarks/startup.py [--skip-cold]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

ESTIMATE = "estimate a.npy --array ula:10"


def seconds(line: str, folder: str, **environment: str) -> float:
    command = [sys.executable, "-m", "crossbearing", *line.split()]
    began = time.perf_counter()
    subprocess.run(
        command, cwd=folder, env=os.environ | environment, check=True, capture_output=True
    )
    return time.perf_counter() - began


def main() -> None:
    print("| Command | Time |\n|---|---:|")
    with tempfile.TemporaryDirectory() as folder:
        seconds("simulate a.npy --array ula:10 --azimuth -20,35", folder)
        for name, line in (
            ("`--help`", "--help"),
            ("`estimate`, 10 sensors by 100 snapshots", ESTIMATE),
            ("The same with `--plot`", f"{ESTIMATE} --plot a.png"),
        ):
            median = statistics.median([seconds(line, folder) for _ in range(6)][1:])
            print(f"| {name} | {median:.2f} s |", flush=True)
        if "--skip-cold" not in sys.argv:
            cold = seconds(ESTIMATE, folder, NUMBA_CACHE_DIR=f"{folder}/empty")
            print(f"| The first `estimate`, which compiles | {cold:.0f} s |")


if __name__ == "__main__":
    main()

"""What reading and writing add to the estimate, on a file of many small blocks.

    python benchmarks/many_blocks.py

The file is 100,000 blocks of 8 sensors by 32 snapshots, with two sources whose number is given.
"""

import tempfile
import time

import numpy as np
from startup import seconds

import crossbearing as cb

BLOCKS = 100_000
ESTIMATE = "estimate --array ula:8 --sources 2"


def main() -> None:
    array = cb.ula(8)
    data = cb.simulate(array, [-20, 35], snapshots=32, trials=BLOCKS).data.astype(np.complex64)
    cb.estimate(data[:2], array, 2)
    began = time.perf_counter()
    cb.estimate(data, array, 2)
    print(f"| {BLOCKS:,} blocks | Time |\n|---|---:|")
    print(f"| `cb.estimate`, from memory | {time.perf_counter() - began:.1f} s |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/few.npy", data[:2])
        np.save(f"{folder}/many.npy", data)
        seconds(f"{ESTIMATE} few.npy", folder)  # compiles
        for form in ("table", "csv", "json", "sigmf"):
            taken = seconds(f"{ESTIMATE} many.npy --format {form} --output {form}", folder)
            print(f"| `--format {form}` | {taken:.1f} s |", flush=True)


if __name__ == "__main__":
    main()

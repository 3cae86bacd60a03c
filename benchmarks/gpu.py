"""100,000 blocks of 10 sensors and 2 sources on a GPU, transfers included, against all cores."""

from functools import partial

import numpy as np
from scenes import spaced
from timing import duration, fastest, header, ratio, row

from crossbearing.compiled.threads import available
from crossbearing.estimation.devices import GPU_METHODS

BLOCKS, SCENE = 100_000, spaced(10, 2, 20)

if __name__ == "__main__":
    data = SCENE.draw(BLOCKS).astype(np.complex64)
    header("Method", "GPU", f"{available()} cores", "Lead")
    for method in GPU_METHODS:
        run = partial(SCENE.estimate, data, method=method, threads=None)
        gpu, cpu = fastest(partial(run, device="cuda"), run, budget=3)
        row(f"`{method}`", duration(gpu), duration(cpu), ratio(cpu / gpu))

"""The paper's two searches against NumPy versions vectorised over their samples.

Both sides make 20 iterations of U = 500 on the paper's scene. The NumPy versions use the same
algebraic shortcuts where those are faster in NumPy. Then two threads are timed against one, and
the machine code of each search is read for vector instructions.
"""

import re
from collections.abc import Callable

import numba
import numpy as np
from threadpoolctl import threadpool_limits
from timing import duration, fastest, header, ratio, row

import crossbearing as cb
from crossbearing.estimation import paper

SENSORS, SNAPSHOTS, SINE = 10, 10, -0.3
SEARCH = cb.CrossEntropy(tolerance=0, max_iterations=20)
RANDOM = np.random.default_rng(0)


def numpy_search(score: Callable[[np.ndarray, np.ndarray], np.ndarray], symbols: int) -> float:
    """Tables I and II for one source."""
    samples, alpha = SEARCH.samples, SEARCH.smoothing
    mean, variance, probability = 0.0, 1.0, np.full(symbols, 0.5)
    size = int(SEARCH.quantile * samples)
    for _ in range(SEARCH.max_iterations):
        sines = RANDOM.normal(mean, variance**0.5, samples)
        while (outside := np.flatnonzero(abs(sines) > 1)).size:
            sines[outside] = RANDOM.normal(mean, variance**0.5, outside.size)
        bits = RANDOM.random((samples, symbols)) < probability
        elite = np.argpartition(score(sines, bits), size)[:size]
        if symbols:
            probability += alpha * (bits[elite].mean(axis=0) - probability)  # (17)
        mean += alpha * (sines[elite].mean() - mean)  # (18)
        variance += alpha * (np.sum((sines[elite] - mean) ** 2) / (size - 1) - variance)  # (19)
    return mean


def numpy_ce_ml(data: np.ndarray) -> float:
    def score(sines: np.ndarray, bits: np.ndarray) -> np.ndarray:
        """(7) without its constant terms."""
        beams = np.vander(np.exp(-1j * np.pi * sines), SENSORS, increasing=True) @ data
        return -np.einsum("un,un->u", beams.real, 2.0 * bits - 1)

    return numpy_search(score, SNAPSHOTS)


def numpy_ce_ppml(data: np.ndarray) -> float:
    covariance = data @ data.conj().T

    def score(sines: np.ndarray, _: np.ndarray) -> np.ndarray:
        """tr(P_B R) through (10) and (11), with the U small systems solved in one call."""
        rows = np.arange(SENSORS - 1)
        b_h = np.zeros((len(sines), SENSORS - 1, SENSORS), complex)
        b_h[:, rows, rows], b_h[:, rows, rows + 1] = -np.exp(1j * np.pi * sines)[:, None], 1
        b = b_h.conj().mT
        return np.einsum("uii->u", np.linalg.solve(b_h @ b, b_h @ covariance @ b)).real

    return numpy_search(score, 0)


def packed_share(blockwise: object) -> str:
    """Of the double-precision arithmetic in a kernel's x86 code. Cached code cannot be read."""
    fresh = numba.jit(**blockwise.compiled.targetoptions)(blockwise.compiled.py_func)
    signature = blockwise.compiled.signatures[0]
    fresh.compile(signature)
    found = re.findall(
        r"\sv?(?:add|sub|mul|div|sqrt|fn?m(?:add|sub)\d+)([ps])d\s.*%([xyz]mm)",
        fresh.inspect_asm(signature),
    )
    if not found:
        return "not x86"
    packed = [register for kind, register in found if kind == "p"]
    return f"{len(packed)} of {len(found)}, in {max(packed, key=packed.count)}"


def compare(method: str, numpy_version: Callable[[np.ndarray], float], kernel: object) -> None:
    array, azimuth = cb.ula(SENSORS), np.degrees(np.arcsin(SINE))
    made = cb.simulate(array, azimuth, snapshots=SNAPSHOTS, trials=2000, constellation="bpsk")

    def ours(data: np.ndarray, threads: int = 1) -> cb.Estimate:
        return cb.estimate(data, array, 1, method=method, search=SEARCH, threads=threads)

    block = made.data[0]
    assert abs(numpy_version(block) - np.sin(np.radians(ours(block).azimuth_deg[0]))) < 1e-3
    assert np.median(ours(made.data[:50]).iterations) == SEARCH.max_iterations
    theirs, single = fastest(lambda: numpy_version(block), lambda: ours(block), budget=1)
    one, two = fastest(lambda: ours(made.data), lambda: ours(made.data, 2), budget=2)
    each = one / len(made.data)
    leads = f"{ratio(theirs / single)}, {ratio(theirs / each)}"
    times = map(duration, (theirs, single, each))
    row(f"`{method}`", *times, leads, f"×{one / two:.2f}", packed_share(kernel))


if __name__ == "__main__":
    header("Method", "NumPy", "Single", "In a batch", "Lead", "2 threads", "Vector instructions")
    with threadpool_limits(1):
        compare("ce-ml", numpy_ce_ml, paper._ce_ml)
        compare("ce-ppml", numpy_ce_ppml, paper._ce_ppml)

"""The paper's two searches against NumPy versions vectorised over their samples.

All make 20 iterations of U = 500 on the paper's scene. NumPy computes each score in two ways: by
the paper's formula, and with the algebraic shortcuts of our kernels. Then two threads are timed
against one, and the machine code of each search is read for vector instructions.
"""

import re
from collections.abc import Callable

import numba
import numpy as np
from threadpoolctl import threadpool_limits
from timing import duration, fastest, header, ratio, row

import crossbearing as cb
from crossbearing.models import paper

SENSORS, SNAPSHOTS, SINE = 10, 10, -0.3
SEARCH = cb.CrossEntropy(tolerance=0, max_iterations=20)
RANDOM = np.random.default_rng(0)


Score = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def numpy_search(score: Score, data: np.ndarray, symbols: int) -> float:
    """Tables I and II for one source."""
    samples, alpha = SEARCH.samples, SEARCH.smoothing
    mean, variance, probability = 0.0, 1.0, np.full(symbols, 0.5)
    size = int(SEARCH.quantile * samples)
    for _ in range(SEARCH.max_iterations):
        sines = RANDOM.normal(mean, variance**0.5, samples)
        while (outside := np.flatnonzero(abs(sines) > 1)).size:
            sines[outside] = RANDOM.normal(mean, variance**0.5, outside.size)
        bits = RANDOM.random((samples, symbols)) < probability
        elite = np.argpartition(score(data, np.exp(1j * np.pi * sines), bits), size)[:size]
        if symbols:
            probability += alpha * (bits[elite].mean(axis=0) - probability)  # (17)
        mean += alpha * (sines[elite].mean() - mean)  # (18)
        variance += alpha * (np.sum((sines[elite] - mean) ** 2) / (size - 1) - variance)  # (19)
    return mean


def residual(data: np.ndarray, zeros: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """(7)."""
    steering = np.vander(zeros, SENSORS, increasing=True)
    errors = (data - steering[:, :, None] * (2.0 * bits - 1)[:, None]).view(float)
    return np.einsum("umn,umn->u", errors, errors)


def correlation(data: np.ndarray, zeros: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """(7) without its constant terms, in one matrix product."""
    beams = np.vander(zeros.conj(), SENSORS, increasing=True) @ data
    return -np.einsum("un,un->u", beams.real, 2.0 * bits - 1)


def projection(data: np.ndarray, zeros: np.ndarray, _: np.ndarray) -> np.ndarray:
    """tr(P_B R) through (10) and (11), with the U small systems solved in one call."""
    rows = np.arange(SENSORS - 1)
    b_h = np.zeros((len(zeros), SENSORS - 1, SENSORS), complex)
    b_h[:, rows, rows], b_h[:, rows, rows + 1] = -zeros[:, None], 1
    b = b_h.conj().mT
    return np.einsum("uii->u", np.linalg.solve(b_h @ b, b_h @ (data @ data.conj().T) @ b)).real


def banded(data: np.ndarray, zeros: np.ndarray, _: np.ndarray) -> np.ndarray:
    """The same as ‖L⁻¹ Bᴴ Y‖², with the Cholesky factor of Bᴴ B made row by row."""
    zeros, total, white, diagonal = zeros[:, None], 0, 0, np.inf
    for j in range(SENSORS - 1):
        below = -zeros / diagonal
        diagonal = np.sqrt(2 - abs(below) ** 2)
        white = (data[j + 1] - zeros * data[j] - below * white) * (1 / diagonal)
        total += np.einsum("un,un->u", white.view(float), white.view(float))
    return total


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


def compare(method: str, scores: list[Score], symbols: int, kernel: object) -> None:
    array, azimuth = cb.ula(SENSORS), np.degrees(np.arcsin(SINE))
    made = cb.simulate(array, azimuth, snapshots=SNAPSHOTS, trials=2000, constellation="bpsk")

    def ours(data: np.ndarray, threads: int = 1) -> cb.Estimate:
        return cb.estimate(data, array, 1, method=method, search=SEARCH, threads=threads)

    blocks = made.data[:5]
    jobs = [
        lambda score=score: [numpy_search(score, block, symbols) for block in blocks]
        for score in scores
    ]
    fit = ours(blocks)
    assert np.all(fit.iterations == SEARCH.max_iterations)
    for job in jobs:
        assert np.allclose(job(), np.sin(np.radians(fit.azimuth_deg[:, 0])), atol=1e-3)
    theirs = np.divide(fastest(*jobs, budget=1), len(blocks))
    one, two = fastest(lambda: ours(made.data), lambda: ours(made.data, 2), budget=2)
    each = one / len(made.data)
    leads = [f"{duration(time)} ({ratio(time / each)})" for time in theirs]
    row(f"`{method}`", duration(each), *leads, f"×{one / two:.2f}", packed_share(kernel))


if __name__ == "__main__":
    titles = "NumPy, as printed", "NumPy, with shortcuts", "2 threads", "Vector arithmetic"
    header("Method", "Ours, in a batch", *titles)
    with threadpool_limits(1):
        compare("ce-ml", [residual, correlation], SNAPSHOTS, paper._ce_ml)
        compare("ce-ppml", [projection, banded], 0, paper._ce_ppml)

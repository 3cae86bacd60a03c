"""Elementary functions and random numbers against NumPy and SciPy."""

import numpy as np
from scipy import stats

from crossbearing.compiled import elementary, random
from crossbearing.compiled.intrinsics import load, store
from crossbearing.compiled.jit import PerBlock
from crossbearing.compiled.scratch import integers


@PerBlock
def functions(block, scratch, x, out):
    value = load(x, 8 * block)
    stream, scratch = integers(scratch, 1)
    random.restart(stream, block)
    store(out[0], 8 * block, elementary.cis(value).real)
    store(out[1], 8 * block, elementary.cis(value).imag)
    store(out[2], 8 * block, elementary.exp(value))
    store(out[3], 8 * block, elementary.log(elementary.exp(value)))
    store(out[4], 8 * block, random.uniform(stream))
    store(out[5], 8 * block, random.normal_pair(stream).imag)


def test_elementary_functions_and_random_numbers():
    x = np.random.default_rng(0).uniform(-600, 600, 80_000)
    out = np.empty((6, len(x)))
    functions(len(x) // 8, x, out)
    np.testing.assert_allclose(
        out[0] + 1j * out[1], np.exp(2j * np.pi * (x - x.round())), atol=3e-15
    )
    np.testing.assert_allclose(out[2], np.exp(x), rtol=1e-15)
    np.testing.assert_allclose(out[3], x, rtol=1e-15, atol=1e-15)
    assert stats.kstest(out[4], "uniform").pvalue > 0.001
    assert stats.kstest(out[5], "norm").pvalue > 0.001

"""The sample covariance against its definition."""

import numpy as np
from drawing import noise, seeds
from hypothesis import given
from hypothesis import strategies as st

from crossbearing.inference.statistics import of_snapshots


@given(
    st.integers(2, 9),
    st.integers(1, 600),
    st.sampled_from([np.complex64, complex, np.int16]),
    seeds,
)
def test_sample_covariance(sensors, snapshots, dtype, seed):
    data = 100 * noise(np.random.default_rng(seed), 2, sensors, snapshots)
    data = (data.real if dtype is np.int16 else data).astype(dtype)
    covariance, scale, mean = of_snapshots(data)
    exact = data.astype(complex) @ data.astype(complex).conj().mT / snapshots
    np.testing.assert_allclose(covariance * scale[:, None, None], exact, atol=1e-8)
    np.testing.assert_allclose(
        mean * np.sqrt(scale)[:, None], data.astype(complex).mean(-1), atol=1e-8
    )

"""`device="cuda"` from end to end: on a GPU, or with NUMBA_ENABLE_CUDASIM=1 on its simulator."""

import numpy as np
import pytest
from numba import config, cuda
from simulated_gpu import simulated

import crossbearing as cb
from crossbearing.compiled import cuda as launching

ARRAY = cb.ula(8)
METHODS = "robust", "sml", "dml", "ce-ppml", "ce-ml"


@pytest.fixture(autouse=True)
def on_the_simulator(monkeypatch):
    if config.ENABLE_CUDASIM:
        monkeypatch.setattr(launching, "driver", lambda each: simulated(each, launching._STRIDED))


@pytest.fixture
def data():
    scene = {"snapshots": 8, "snr_db": 10, "constellation": "bpsk", "trials": 6, "seed": 2}
    data = cb.simulate(ARRAY, [-20, 15], **scene).data
    data[1] = np.nan
    data[2, 3] = 0  # a dead sensor
    return data


@pytest.fixture
def uploads(monkeypatch):
    shapes, to_device = [], cuda.to_device
    monkeypatch.setattr(cuda, "to_device", lambda v: (shapes.append(v.shape), to_device(v))[1])
    return shapes


def agrees(data, sources=2, on_gpu=None, **options):
    expected = cb.estimate(data, ARRAY, sources, **options)
    found = cb.estimate(
        data if on_gpu is None else on_gpu, ARRAY, sources, device="cuda", **options
    )
    for field in "azimuth_deg", "azimuth_std_deg", "power", "symbols", "history":
        if getattr(expected, field) is not None:
            np.testing.assert_allclose(getattr(found, field), getattr(expected, field), 1e-4, 1e-4)
    return np.array_equal(found.status, expected.status)


@pytest.mark.parametrize("sources", [2, None])
@pytest.mark.parametrize("method", METHODS)
def test_the_gpu_agrees_with_the_cpu(data, uploads, method, sources):
    assert agrees(data, sources, method=method, history=method.startswith("ce-"))
    assert data.shape in uploads


def test_threads_take_several_blocks_and_their_scratch_grows(data, monkeypatch):
    monkeypatch.setattr(launching, "_MOST_THREADS", 4)
    monkeypatch.setattr(launching, "_FIRST_SCRATCH", 8)
    assert agrees(data, method="ce-ml")


def test_a_batch_larger_than_memory_goes_in_chunks(uploads, monkeypatch):
    data = cb.simulate(ARRAY, [-20, 15], snapshots=2000, trials=5, seed=3).data
    monkeypatch.setattr(launching, "free_bytes", lambda: 9 * data[0].nbytes)
    assert agrees(data)
    assert [shape[0] for shape in uploads if shape[1:] == data.shape[1:]] == [2, 2, 1]


def test_a_block_larger_than_memory_is_refused(data, monkeypatch):
    monkeypatch.setattr(launching, "free_bytes", lambda: 1000)
    with pytest.raises(cb.InputError, match="more memory than the GPU has"):
        cb.estimate(data, ARRAY, 2, device="cuda")


@pytest.fixture
def put_on_gpu(monkeypatch):
    if config.ENABLE_CUDASIM:  # its arrays lack the interface that real ones share
        kind = type(cuda.device_array(1))
        monkeypatch.setattr(kind, "__cuda_array_interface__", {}, raising=False)
        monkeypatch.setattr(cuda, "as_cuda_array", lambda values: values, raising=False)
    return cuda.to_device


@pytest.mark.parametrize("method", ["sml", "ce-ml"])
def test_data_on_the_gpu_are_not_copied(put_on_gpu, uploads, method):
    data = cb.simulate(ARRAY, [-20, 15], snapshots=9, constellation="bpsk", trials=3, seed=4).data
    there = put_on_gpu(data)
    uploads.clear()
    assert agrees(data, on_gpu=there, method=method)
    assert uploads
    assert data.shape not in uploads
    assert agrees(data, None, there, method=method, calibration=np.full(8, 1 + 0.01j))


def test_what_the_gpu_cannot_take_is_named(data, put_on_gpu):
    with pytest.raises(cb.InputError, match='pass device="cuda"'):
        cb.estimate(put_on_gpu(data), ARRAY, 2)
    with pytest.raises(cb.InputError, match="complex64 or complex128"):
        cb.estimate(put_on_gpu(data.real.copy()), ARRAY, 2, device="cuda")
    with pytest.raises(cb.InputError, match="NaN or infinity"):
        cb.estimate(put_on_gpu(data[1]), ARRAY, 2, device="cuda")
    with pytest.raises(cb.InputError, match="not music"):
        cb.estimate(data, ARRAY, 2, method="music", device="cuda")

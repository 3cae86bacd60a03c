"""The kernels compile for compute capability 9.0, and what is compiled computes the right thing.

No GPU is needed. The LLVM code that Numba hands to NVIDIA's compiler is also compiled for the
host and run as one thread, which tests Numba's CUDA translation of every line of the kernels.
"""

import ctypes
import re
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from llvmlite import binding as llvm
from numba import cuda
from numba.cuda.cudadrv import nvvm

import crossbearing as cb
from crossbearing.compiled import jit
from crossbearing.compiled.cuda import driver
from crossbearing.compiled.scratch import aligned

CAPABILITY = (9, 0)


def for_host(source):
    source = re.sub(r"^(target|!nvvm|@\"llvm.used).*", "", source, flags=re.M)
    source = re.sub(r"^declare.*nvvm.read.ptx.sreg.*", "", source, flags=re.M)
    source = re.sub(r"call i32 @\"llvm.nvvm.read.ptx.sreg.*", "add i32 0, 0", source)  # thread 0
    return llvm.parse_assembly(source.replace("__nv_isnand", "isnan").replace("__nv_", ""))


def parameters(value):
    """As a launch lays them out."""
    if isinstance(value, tuple):
        return [word for part in value for word in parameters(part)]
    if isinstance(value, complex):
        return parameters((value.real, value.imag))
    if isinstance(value, np.ndarray):
        words = 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
        return [ctypes.c_int64(word) for word in words]
    return [np.ctypeslib.as_ctypes_type(np.asarray(value).dtype)(value)]


class OneThread:
    def __init__(self, patch):
        self.kernels, self.launched = {}, []
        compile_ir = nvvm.compile_ir

        def keep_sources(sources, **options):
            self.sources = sources
            return compile_ir(sources, **options)

        device = SimpleNamespace(compute_capability=CAPABILITY)
        patch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
        patch.setattr(nvvm, "compile_ir", keep_sources)

    def compile(self, blockwise, signature):
        ptx, _ = cuda.compile_ptx(driver(blockwise), signature, cc=CAPABILITY)
        assert ".target sm_90" in ptx
        assert ".extern .func" not in ptx  # nothing is left for a linker to miss
        module, *callees = map(for_host, self.sources)
        for callee in callees:
            module.link_in(callee)
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
        engine = llvm.create_mcjit_compiler(module, machine)
        address = engine.get_function_address(re.search(r"\.entry (\w+)", ptx)[1])
        return engine, ctypes.CFUNCTYPE(None)(address)

    def __call__(self, blockwise, blocks, arguments):
        finished = np.zeros(blocks, np.uint8)
        arguments = aligned(1 << 20)[None], finished, *arguments
        uploaded = jit.map_leaves(lambda v: v.copy() if hasattr(v, "copy") else v, arguments)
        key = blockwise, tuple(map(numba.typeof, uploaded))
        if key not in self.kernels:
            self.kernels[key] = self.compile(*key)
        self.kernels[key][1](*parameters(arguments))
        assert finished.all()
        self.launched.append(blockwise.function.__name__)


@pytest.fixture(scope="module")
def thread():
    with pytest.MonkeyPatch.context() as patch:
        yield OneThread(patch)


@pytest.mark.parametrize(
    ("method", "array", "kernel"),
    [
        ("robust", cb.ula(8), "_infer"),
        ("sml", cb.ula(8), "_infer"),
        ("dml", cb.ula(8), "_infer"),
        ("robust", cb.uca(7, radius=0.6), "_infer"),
        ("ce-ppml", cb.ula(8), "_ce_ppml"),
        ("ce-ml", cb.ula(8), "_ce_ml"),
    ],
)
def test_code_for_the_gpu_agrees_with_the_cpu(thread, monkeypatch, method, array, kernel):
    scene = {"snapshots": 8, "snr_db": 10, "constellation": "bpsk", "trials": 4, "seed": 1}
    data = cb.simulate(array, [-20, 15], **scene).data
    data[1] = np.nan
    thread.launched.clear()
    with monkeypatch.context() as patch:
        patch.setattr(jit.elsewhere, "launch", thread)
        found = cb.estimate(data, array, 2, method=method, threads=1)
    expected = cb.estimate(data, array, 2, method=method, threads=1)

    assert {"_sample_covariance", kernel, "_infer"} == set(thread.launched)
    assert found.status.tolist() == expected.status.tolist()
    for field in "azimuth_deg", "elevation_deg", "azimuth_std_deg", "power", "noise_power":
        np.testing.assert_allclose(getattr(found, field), getattr(expected, field), 1e-4, 1e-4)


def test_a_covariance_goes_the_same_way(thread, monkeypatch):
    steering = cb.ula(8).steering([-20.0, 15.0])
    monkeypatch.setattr(jit.elsewhere, "launch", thread)
    fit = cb.estimate_covariance(steering @ steering.conj().T + np.eye(8), cb.ula(8), 2)
    assert "_given_covariance" in thread.launched
    np.testing.assert_allclose(fit.azimuth_deg, [-20, 15], atol=1e-3)


@pytest.mark.skipif(cuda.is_available(), reason="this machine has a GPU")
def test_without_a_gpu_nothing_falls_back():
    with pytest.raises(cb.InputError, match="no NVIDIA GPU"):
        cb.estimate(np.ones((4, 5)), cb.ula(4), 1, device="cuda")

"""Importing, threads, the system report and DeviceArray."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from answers import assert_same_bits, matrices
from processes import run_python
from spaces import only

import shoal
from shoal import linalg


def test_nothing_is_imported_until_it_is_needed():
    source = """
import sys, shoal
def loaded():
    print(sorted({"jax", "torch", "cupy", "scipy", "shoal._cuda", "shoal._hip"} & set(sys.modules)))
shoal.linalg.eig([[1, 2], [3, 4]], backend="native")
loaded()
shoal.linalg.eig([[1, 2], [3, 4]], backend="vendor")
loaded()
"""
    assert run_python(source).splitlines() == ["[]", "['scipy']"]


def test_many_threads_may_be_the_first_to_need_lapack():
    source = """
import shoal
from concurrent.futures import ThreadPoolExecutor
def largest(k):
    return shoal.linalg.eigvals([[k, 1], [0, -1]], backend="vendor").real.max()
print(sum(ThreadPoolExecutor(8).map(largest, range(8))))
"""
    assert run_python(source) == "28.0"


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    assert shoal.__version__ == project["project"]["version"]


def test_the_system_report():
    system = shoal.system()
    assert [backend.platform for backend in system.backends] == ["cpu", "cuda", "hip"]
    assert system.backends[0].built
    assert all(backend.detail for backend in system.backends)
    assert system.devices[0].device == "cpu"
    assert all(device.memory_bytes > 0 and device.processors > 0 for device in system.devices)
    (lapack,) = (library for library in system.libraries if library.name.lower() == "lapack")
    assert lapack.found
    assert "scipy" in lapack.detail
    (magma,) = (library for library in system.libraries if library.name == "MAGMA")
    assert magma.found or "set SHOAL_MAGMA_PATH" in magma.detail
    assert ("cuSOLVER" in [library.name for library in system.libraries]) == system.backends[
        1
    ].built


@only("shoal-gpu")
def test_small_matrices_open_no_vendor_library(space):
    source = f"""
import re, numpy, shoal
a = shoal.to_device(numpy.eye(128), "{space.device}")
for name in "eig eigh svd qr cholesky inv pinv".split():
    getattr(shoal.linalg, name)(a)
print(set(re.findall("lib(?:cublas|cusolver|magma)", open("/proc/self/maps").read())))
"""
    assert run_python(source) == "set()"


@only("numpy")
def test_the_number_of_threads_does_not_change_the_bits(space):
    a, before = matrices((500, 6, 6)), shoal.get_num_threads()
    results = []
    try:
        for count in (1, 3):
            shoal.set_num_threads(count)
            assert shoal.get_num_threads() == count
            results.append(linalg.eig(a, backend="native"))
    finally:
        shoal.set_num_threads(before)
    assert_same_bits(space, *results)


@pytest.mark.parametrize("count", [0, -1, 2**40])
def test_a_bad_number_of_threads(count):
    with pytest.raises(ValueError, match=f"^set_num_threads: expected .* got {count}"):
        shoal.set_num_threads(count)


@only("shoal-cpu", "shoal-gpu")
def test_a_device_array_holds_its_own_copy(space):
    a = matrices((2, 3, 4), "complex64").swapaxes(1, 2)
    expected = a.copy()
    x = shoal.to_device(a, space.device)
    a[:] = 0
    shoal.synchronize(space.device)
    assert (x.shape, x.dtype, x.device) == (a.shape, a.dtype, space.device)
    np.testing.assert_array_equal(x.numpy(), expected, strict=True)


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", 0])
def test_a_misspelled_device(device):
    with pytest.raises(ValueError, match="expected a device such as"):
        shoal.to_device(np.eye(2), device)


@pytest.mark.parametrize("device", ["cuda:99", "hip:99"])
def test_a_device_that_is_not_there(device):
    with pytest.raises(RuntimeError, match=f"(?i){device[:-3]}"):
        shoal.to_device(np.eye(2), device)

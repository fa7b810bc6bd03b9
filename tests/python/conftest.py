import gc
import importlib
import os
from pathlib import Path

import numpy as np
import pytest
import spaces
from autodiff import open_autodiff

from shoal._frameworks import framework_of

# JAX reads these when it starts: leave GPU memory for the other frameworks, and have several CPU
# devices to shard over.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
os.environ.pop("SHOAL_BACKEND", None)
# With every framework loaded, the usual collections take a tenth of the time.
gc.set_threshold(100_000, 50, 100)


def pytest_configure():
    if spaces.requires_gpu():
        try:
            spaces.gpu()
        except pytest.fail.Exception as error:
            raise pytest.UsageError(f"SHOAL_REQUIRE_GPU is set, but there is {error}") from None


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public matrices and reference values."""
    default = Path(__file__).resolve().parents[3] / "shared" / "data"
    folder = Path(os.environ.get("SHOAL_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no test data at {folder}; set SHOAL_TEST_DATA")
    return folder


@pytest.fixture
def jax():
    """The jax module, with 64-bit types on, and as strict about promotion as a user may make it."""
    module = pytest.importorskip("jax")
    with (
        module.enable_x64(True),
        module.numpy_rank_promotion("raise"),
        module.numpy_dtype_promotion("strict"),
    ):
        yield module


@pytest.fixture
def installed(jax):
    """shoal's kernels under JAX's own functions, on every platform."""
    shoal_jax = importlib.import_module("shoal.jax")
    shoal_jax.install(("cpu", "cuda", "rocm"))
    yield
    shoal_jax.uninstall()


@pytest.fixture(params=spaces.NAMES)
def space(request):
    """Each framework on each device. Narrow it with `spaces.only`."""
    if request.param.startswith("jax"):
        request.getfixturevalue("jax")
    return spaces.open_space(request.param)


@pytest.fixture
def autodiff(request):
    """A framework's derivatives in some mode. Choose them with `autodiff.modes`."""
    yield from open_autodiff(request)


@pytest.fixture
def copies(monkeypatch, space):
    """The copies that the adapter has made."""
    framework = framework_of(space.put(np.eye(1)))
    copy, made = framework.copy, []
    monkeypatch.setattr(framework, "copy", lambda a, how: made.append(how) or copy(a, how))
    return made

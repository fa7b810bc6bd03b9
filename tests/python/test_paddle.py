"""What is particular to Paddle."""

import types

import numpy as np
import pytest
from answers import matrices

from shoal import _native, linalg
from shoal._frameworks import framework_of

paddle = pytest.importorskip("paddle")


def test_a_gradient_is_never_dropped_in_silence():
    x = paddle.to_tensor(matrices((3, 3)), stop_gradient=False)
    with pytest.raises(NotImplementedError, match=r"^inv: .*detach"):
        linalg.inv(x)
    with paddle.no_grad():
        assert linalg.inv(x).equal_all(linalg.inv(x.detach()))


@pytest.mark.parametrize("view", [lambda x: x[1:, ::2, 1:4], lambda x: x[..., :3, 2:].mT])
def test_a_view_is_read_with_its_offset_and_strides(view):
    a = matrices((3, 6, 5))
    np.testing.assert_allclose(linalg.inv(view(paddle.to_tensor(a))), np.linalg.inv(view(a)))


def test_a_sparse_tensor_is_refused():
    with pytest.raises(TypeError, match=r"^inv: expected a dense tensor"):
        linalg.inv(paddle.eye(2).to_sparse_coo(2))


def test_the_core_is_asked_whether_paddles_stream_is_capturing(monkeypatch):
    adapter, asked = framework_of(paddle.eye(1)), []
    core = types.SimpleNamespace(is_capturing=lambda *where: asked.append(where) or True)
    monkeypatch.setattr(_native, "module", lambda _: core)
    monkeypatch.setattr(adapter, "stream", lambda _: 77)
    assert adapter.is_capturing(_native.Device("cuda", 1))
    assert asked == [(1, 77)]

"""What the translations of ATen's ops are made of: a kernel's launch, and leaving a call."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch

from shoal import _declining, _ledger
from shoal._frameworks.eager import Prepared, prepare
from shoal._ledger import Left
from shoal._planning import Function, choose_route
from shoal.torch._eager import PLAIN
from shoal.torch._internals import current_gpu

DTYPES = {torch.float32, torch.float64, torch.complex64, torch.complex128}

# So many statuses reach the host sooner than a kernel could be launched to look at them.
_FEW_STATUSES = 4096


class Launch(Protocol):
    def __call__(self, *operands: Any, shown: Sequence[Any] | None = None) -> Sequence[Any]:
        """A report has the call with the operands `shown`, or not at all if those are `()`."""


def function_of(
    operation: str, column_major: tuple[int, ...] = (0,), /, **options: bool | float
) -> Function:
    return Function(operation, operation, tuple(options.items()), column_major=column_major)


def require(holds: bool, otherwise: str = "PyTorch checks these operands") -> None:
    if not holds:
        raise Left(otherwise)


def _prepare(function: Function, operands: Sequence[Any], with_info: bool) -> Prepared:
    a, b = operands[0], operands[-1]
    require(a.dtype in DTYPES and b.dtype == a.dtype, "another dtype")
    require(a.numel() and b.numel(), "nothing to compute")
    _declining.require_device("PyTorch", PLAIN.device(function, a.device))
    return prepare(PLAIN, function, choose_route(function, None), with_info, operands)


def _is_capturing(device: Any) -> bool:
    """By PyTorch's own means, since shoal may be unable to drive the device."""
    if device.index == current_gpu():
        return bool(torch.cuda.is_current_stream_capturing())
    with torch.cuda.device(device):
        return bool(torch.cuda.is_current_stream_capturing())


def _has_failed(info: Any) -> bool:
    """Waits for the device, as PyTorch does, so in a graph's capture nothing has failed."""
    if info.is_cuda and _is_capturing(info.device):
        return False
    count = info.numel()
    if count == 1:
        return bool(info)
    return bool(info.numpy(force=True).any() if count <= _FEW_STATUSES else info.any())


def launcher(
    function: Function, *, info: bool = False, check: bool = False, name: str = ""
) -> Launch:
    """Runs `function`, on operands whose layouts must stay those of the first call.

    With `info` the results end with it. With `check` a matrix that fails leaves the call to
    PyTorch. A report has it under `name`, or else under its operation's.
    """
    prepared = None

    def launch(*operands: Any, shown: Sequence[Any] | None = None) -> Sequence[Any]:
        nonlocal prepared
        try:
            prepared = prepared or _prepare(function, operands, info or check)
            results = prepared.run(operands)
        except ValueError as error:
            raise Left(str(error)) from None
        except torch.OutOfMemoryError:
            raise Left("no memory for shoal's workspace") from None
        except RuntimeError as error:
            _declining.warn_once(f"shoal leaves a call to PyTorch: {error}")
            raise Left(str(error)) from None
        if check:
            if _has_failed(results[-1]):
                raise Left("a matrix failed")
            results = results if info else results[:-1]
        if _ledger.entries is not None and shown != ():
            how = prepared.route()
            _ledger.record("torch", name or function.name, shown or operands, taken=True, how=how)
        return results

    return launch


def by_columns(like: Any, shape: Sequence[int]) -> Any:
    """New matrices, laid out as LAPACK's are."""
    return like.new_empty((*shape[:-2], shape[-1], shape[-2])).mT

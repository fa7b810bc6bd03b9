""".safetensors files. Only the chosen tensor is read."""

import importlib

import numpy as np

from shoal.cli.devices import Array
from shoal.cli.formats.request import Request
from shoal.cli.formats.text import Binary
from shoal.cli.terminal import CommandError, describe

_DTYPES = {
    **{f"{kind}{8 * size}": f"{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
    **{"BOOL": "?", "F16": "f2", "F32": "f4", "F64": "f8", "C64": "c8"},
    "BF16": "f4",  # which holds it exactly
}


def read_safetensors(stream: Binary, request: Request) -> Array:
    safetensors = importlib.import_module("safetensors")
    try:
        # The library takes only a path, and standard input's copy has no other.
        with safetensors.safe_open(f"/dev/fd/{stream.fileno()}", framework="numpy") as file:
            name = request.choose(file.keys())
            header = file.get_slice(name)
            if (stored := header.get_dtype()) not in _DTYPES:
                raise CommandError(f"it holds {stored} values; save them in 16 bits or more")
            if stored == "BF16":
                importlib.import_module("ml_dtypes")  # gives NumPy that type
            dtype = np.dtype(_DTYPES[stored])
            request.admit(tuple(header.get_shape()), dtype)
            return np.require(file.get_tensor(name), dtype, "W")
    except safetensors.SafetensorError as error:
        raise CommandError(f"not a safetensors file, or truncated: {describe(error)}") from error

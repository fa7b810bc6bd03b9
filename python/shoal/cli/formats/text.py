"""Bytes as text."""

import io
import json
from typing import IO

Binary = IO[bytes]


def decoded(stream: Binary) -> io.TextIOWrapper:
    """UTF-8, or what a byte-order mark says. Other bytes can only be in titles and comments."""
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding, errors="replace")

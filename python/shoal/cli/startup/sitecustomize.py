"""What each interpreter of a job under `shoal run` does before its program starts.

A child may be any Python, so this file keeps to old syntax.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib.util
import os
import sys
from typing import Any

_HERE = os.path.dirname(__file__)
_JOB = "_shoal_job"
_OLDEST = (3, 11)


def _finish(job: Any) -> None:
    if not job.began_here:
        return
    text = job.finish(crashed=hasattr(sys, "last_value"))
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    # Text that stuck in the buffer of sys.stderr would change the exit status.
    with contextlib.suppress(AttributeError, OSError, ValueError):
        error: Any = sys.__stderr__
        with open(error.fileno(), "w", errors="backslashreplace", closefd=False) as stream:
            stream.write(text)


def _join() -> None:
    path = os.path.join(os.path.dirname(os.path.dirname(_HERE)), "_job", "__init__.py")
    spec: Any = importlib.util.spec_from_file_location(_JOB, path)
    module = sys.modules[_JOB] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if module.VARIABLE in os.environ:
        job = module.Job(os.environ[module.VARIABLE])
        job.start()
        atexit.register(_finish, job)


def _run_the_hidden_one() -> None:
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    sys.path[:] = [path for path in sys.path if path != _HERE]
    if sys.version_info >= _OLDEST and _JOB not in sys.modules:
        _join()
    _run_the_hidden_one()

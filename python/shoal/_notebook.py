"""`%load_ext shoal`: the kernel of a notebook becomes the first process of a job."""

import contextlib
import os
import sys

from shoal import _declining, _job

_undo = contextlib.ExitStack()


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def load_ipython_extension(shell: object) -> None:
    """Installs shoal in the frameworks, now or when they are imported, and in children."""
    _undo.close()
    variables = _job.new_environment(
        cpu="none" if _declining.has_a_gpu() else "faster", report=False
    )
    for name, value in variables.items():
        _undo.callback(_set_variable, name, os.getenv(name))
        _set_variable(name, value)
    job = _job.Job(os.environ[_job.VARIABLE])
    _undo.callback(lambda: print(job.finish(), end="", file=sys.stderr))
    _undo.callback(job.stop)
    job.start()


def unload_ipython_extension(shell: object) -> None:
    """Uninstalls shoal, and says why if it took no call."""
    _undo.close()

"""For what only a new process can show."""

import os
import subprocess
import sys


def start_python(*arguments, **environment):
    """A variable that is given as None is unset."""
    merged = {
        name: value for name, value in (os.environ | environment).items() if value is not None
    }
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=merged, check=False)


def run_python(source, *arguments, **environment):
    """What it prints. It must succeed, and say nothing on standard error."""
    done = start_python("-c", source, *arguments, **environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()

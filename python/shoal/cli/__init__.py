"""The `shoal` command. Its flags and files are public; the modules of this package are not."""

import argparse
import signal
from collections.abc import Sequence

import shoal
from shoal.cli import bench, demo, factorize, info, run
from shoal.cli.terminal import CommandError, describe, tell

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="shoal", description="Batched matrix factorizations on GPUs and CPUs."
    )
    parser.add_argument("--version", action="version", version=f"shoal {shoal.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (run, factorize, info, demo, bench):
        module.add_commands(commands.add_parser)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except (CommandError, MemoryError, OSError, RuntimeError, ValueError) as error:
        tell(describe(error))
        return 1
    except KeyboardInterrupt:
        tell("interrupted")
        # A normal exit would wait for the native call that is still running.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return 0

"""`shoal bench`: shoal beside the other libraries that are installed, timed in the same way."""

from shoal.cli.bench.command import add_commands

__all__ = ["add_commands"]

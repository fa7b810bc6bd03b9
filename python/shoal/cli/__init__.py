"""The `shoal` command. Its flags and files are public; the modules of this package are not."""

import sys

__all__ = ["main"]


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        # Imported here, so that Ctrl-C is caught from the start.
        from shoal.cli.commands import execute

        return execute(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        sys.excepthook = lambda *_: None  # Python then ends by the signal, with no traceback
        raise

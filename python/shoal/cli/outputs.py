"""Files that a command writes: checked before the work, and replaced only when all are whole."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from shoal.cli.terminal import CommandError, describe

Writer = Callable[[Path], object]


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommandError(f"cannot write {path}: {describe(error)}") from error


def check_output(path: Path, suffixes: Collection[str], *sources: Path) -> None:
    """Raise if `path` could not be written, or is one of the `sources` under any name."""
    with _writing(path):
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in sources):
                raise OSError("it is the input file")
            if not path.is_file():
                raise OSError("it is not a regular file")
            if not os.access(path, os.W_OK):
                raise OSError("it is read-only")
        if path.suffix.lower() not in suffixes:
            raise OSError(f"its name must end in {' or '.join(suffixes)}")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()


def write_outputs(writers: Mapping[Path, Writer]) -> None:
    """Have each writer make its file beside the target, then rename them all."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, write in writers.items():
            with _writing(path):
                folder = tempfile.TemporaryDirectory(prefix=".shoal-", dir=path.resolve().parent)
                draft = drafts[path] = Path(cleanup.enter_context(folder), path.name)
                write(draft)
                with draft.open("rb") as written:
                    os.fsync(written.fileno())
                if path.exists():
                    shutil.copymode(path, draft)
        for path, draft in drafts.items():
            with _writing(path):
                draft.replace(path.resolve())

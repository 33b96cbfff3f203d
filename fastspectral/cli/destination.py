"""Files that are written whole or not at all, and never over the input."""

import errno
import os
import shutil
import sys
import uuid
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fastspectral.cli.messages import InputError

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_destinations(options: Namespace) -> None:
    """Refuse, before any work is done, what could not or must not be written."""
    named = {"-o": getattr(options, "output", None), "--plot": options.plot}
    paths = {flag: Path(name).resolve() for flag, name in named.items() if name not in (None, "-")}
    if len(set(paths.values())) < len(paths):
        raise InputError("-o and --plot name the same file. Give each its own.")
    for flag, path in paths.items():
        if options.file and _is_input(path, options.file):
            raise InputError(f"{flag} {named[flag]} would change the input. Choose another path.")
        if path.is_dir():
            raise InputError(f"{flag} {named[flag]} is a folder. Name a file.")
        if not path.parent.is_dir() and not Path(named[flag]).exists():
            raise InputError(f"{flag} {named[flag]} is in a folder that does not exist. Create it.")
        if path.parent.is_dir() and not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"{flag} {named[flag]} may not be written. Choose another path.")
    if options.plot and Path(options.plot).suffix.lower() not in _PICTURES:
        raise InputError(f"--plot {options.plot} must end in one of {', '.join(_PICTURES)}.")


def _is_input(path: Path, file: str) -> bool:
    if file != "-" and Path(file).is_dir():  # a later run would read the labels as points
        return path.suffix.lower() not in _PICTURES and path.is_relative_to(Path(file).resolve())
    with suppress(OSError):
        source = os.fstat(sys.stdin.fileno()) if file == "-" else os.stat(file)
        return path.is_file() and os.path.samestat(source, path.stat())
    return False


@contextmanager
def whole_file(name: str) -> Iterator[BinaryIO]:
    """A stream whose bytes take the file's place only once all of them are written."""
    if Path(name).exists() and not Path(name).is_file():  # a pipe or a device is not replaced
        with open(name, "wb") as stream:
            yield stream
        return
    path = Path(name).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
        draft.replace(path)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno or errno.EIO, error.strerror or str(error), name) from error
    finally:
        draft.unlink(missing_ok=True)

"""The input's bytes, and what kind of file they are."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fastspectral.cli.messages import InputError

# Kinds go by their first bytes, since standard input has no extension.
_SIGNATURES = {
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"%%MatrixMarket": "Matrix Market",
}


class Source(NamedTuple):
    data: bytes
    kind: str  # "text", or one of _SIGNATURES

    @property
    def is_table(self) -> bool:
        return self.kind in ("text", "parquet")


@contextmanager
def intact(kind: str) -> Iterator[None]:
    """Each decoder has its own exceptions for a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).rstrip(".")
        raise InputError(f"It cannot be read as {kind} ({cause}). Save it again.") from error


def read_source(file: str) -> Source:
    if file == "-" and sys.stdin.isatty():
        raise InputError("Nothing is piped in. Name a file.")
    data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        with intact("gzip"):
            data = gzip.decompress(data)
    data = data.removeprefix(codecs.BOM_UTF8)  # it would hide Matrix Market's banner
    kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), "text")
    return Source(data, kind)


def text_of(source: Source, encoding: str) -> str:
    """The text, with every line ending in a line feed."""
    try:
        text = io.TextIOWrapper(io.BytesIO(source.data), encoding).read()
    except UnicodeDecodeError as error:
        line = source.data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} is not {encoding} text. Save the file as UTF-8 CSV, or name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    return text.removeprefix("\ufeff")


def matrix_of(source: Source) -> Any:
    """The array or sparse matrix of a .npy, .npz or Matrix Market file. Nothing is unpickled."""
    import numpy as np

    read: Any = {"npy": np.load, "npz": _archived, "Matrix Market": _market}[source.kind]
    with intact(source.kind):
        matrix = read(io.BytesIO(source.data))
    if matrix.dtype.kind not in "biuf" or matrix.ndim not in (1, 2) or 0 in matrix.shape:
        raise InputError(
            f"It holds {matrix.dtype} of shape {matrix.shape}. Save a 2-D array of real numbers."
        )
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix


def _archived(stream: io.BytesIO) -> Any:
    import numpy as np
    import scipy.sparse as sp

    archive = np.load(stream)
    if "[Content_Types].xml" in archive.files:
        raise InputError("It is an Excel workbook. Save the sheet as CSV.")
    if {"format", "data", "shape"} <= set(archive.files):
        matrix = sp.load_npz(io.BytesIO(stream.getvalue()))
        if hasattr(matrix, "check_format"):  # compiled code trusts the indices
            matrix.check_format(full_check=True)
        _check_size(*matrix.shape)
        return matrix
    if len(archive.files) == 1 and isinstance(only := archive[archive.files[0]], np.ndarray):
        return only
    raise InputError(
        f"It is an archive of {', '.join(archive.files)}. Unpack it, or save the one matrix to "
        "cluster with numpy.save or scipy.sparse.save_npz."
    )


def _market(stream: io.BytesIO) -> Any:
    from scipy.io import mminfo, mmread

    _check_size(*mminfo(io.BytesIO(stream.getvalue()))[:3])
    return mmread(stream, spmatrix=False)


def _check_size(rows: int, columns: int = 1, entries: int = 0) -> None:
    """A few bytes can declare a matrix of any size."""
    from fastspectral._validation import memory

    what = f"a matrix of {rows:,} by {columns:,}"
    memory(64 * rows + 8 * columns + 16 * entries, what, "Check the size that the file declares.")

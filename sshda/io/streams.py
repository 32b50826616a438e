"""Files as bytes and as text, whatever their compression."""

import io
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TextIO, TypeAlias

Opener: TypeAlias = Callable[[], IO[bytes]]
"""Gives a file's bytes from the start, each time that it is called."""

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}

_SIGNATURES = {
    b"PK\x03\x04": "a zip archive, such as an .xlsx, .ods or .npz file",
    b"\xd0\xcf\x11\xe0": "an old Office document, such as an .xls file",
    b"\x89HDF": "an HDF5 file, such as an .h5ad file",
    b"\x1f\x8b": "compressed, as a .gz file is",
    b"BZh91AY": "compressed, as a .bz2 file is",
    b"\xfd7zXZ": "compressed, as an .xz file is",
    b"\x28\xb5\x2f\xfd": "compressed, as a .zst file is",
    b"PAR1\x15": "a .parquet file",
    b"\x93NUMPY": "an .npy file",
    b"MATLAB 5.0": "a .mat file",
    b"MATLAB 7.3": "a .mat file",
    b"ARROW1": "an Arrow or Feather file",
    b"SQLite format": "an SQLite database",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
}


def format_of(path: Path) -> str:
    """The suffix that names the format, which may stand before that of a compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def open_bytes(path: Path) -> Any:
    import pyarrow as pa

    compression = COMPRESSIONS.get(path.suffix.lower())
    return lzma.open(path) if compression == "xz" else pa.input_stream(path, compression=compression)


def open_text(opener: Opener) -> TextIO:
    return io.TextIOWrapper(opener(), encoding="utf-8-sig", newline="")


def refuse_binary(path: Path) -> None:
    """Name the kind of a file that was to be text, so that nobody is told to save a picture as UTF-8."""
    with open_bytes(path) as stream:
        head = stream.read(1024)
    kind = next((kind for signature, kind in _SIGNATURES.items() if head.startswith(signature)), None)
    if kind or (b"\0\0\0" in head and not head.startswith((b"\xff\xfe", b"\0\0\xfe\xff"))):
        raise ValueError(
            f"It is not text, but {kind or 'a binary file of an unknown kind'}. A file's suffix must name its format: "
            "correct it, or export the table as CSV or Parquet."
        )

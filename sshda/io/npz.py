"""NumPy's archives, without pickle and without trusting the sizes that they declare."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import scipy.sparse as sp
from numpy.lib import format as npy
from numpy.typing import NDArray

from sshda.io.matrices import compressed
from sshda.runtime.memory import require_memory

_SPARSE_PARTS = {"format", "data", "indices", "indptr", "shape"}  # what scipy.sparse.save_npz writes


def read_npz(path: Path, wanted: Collection[str] | None) -> dict[str, Any]:
    with ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        is_sparse = _SPARSE_PARTS.issubset(names)
        arrays = {name: read_member(archive, name) for name in names if wanted is None or is_sparse or name in wanted}
    if is_sparse:
        layout = {b"csr": sp.csr_array, b"csc": sp.csc_array}[arrays.pop("format").astype("S").item()]
        arrays["X"] = compressed(layout, *map(arrays.pop, ("data", "indices", "indptr", "shape")))
    return arrays


def read_member(archive: ZipFile, name: str) -> NDArray[Any]:
    member = archive.getinfo(f"{name}.npy")
    with archive.open(member) as file:
        return read_array(file, member.file_size, name)


def read_array(file: IO[bytes], size: int, name: str) -> NDArray[Any]:
    """The array in a file of `size` bytes."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError(
            f"the array {name!r} is pickled, and unpickling can run code; save it with astype(str) or astype(float)"
        )
    if not dtype.itemsize or math.prod(shape) * dtype.itemsize != size - file.tell():
        raise ValueError(f"the array {name!r} does not hold the {shape} values that it declares")
    require_memory(size, f"The array {name!r}", "Use a larger machine.")
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return array if dtype.isnative else array.astype(dtype.newbyteorder("="))

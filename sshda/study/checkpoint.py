"""Finished fits on disk, each under a digest of everything that decides its result."""

import hashlib
import inspect
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import scipy.sparse as sp
import sklearn

from sshda.labels import Codes
from sshda.study.splits import Pool, Split
from sshda.study.variants import Variant

_PACKAGE = Path(__file__).parents[1]
_BLOCK_BYTES = 2**24


class Checkpoint:
    """A folder's `fits.jsonl`: a line for each fit, only ever appended to, so that a kill costs one line at most."""

    FILE = "fits.jsonl"

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._file = open(Path(folder, self.FILE), "a+b", buffering=0)  # noqa: SIM115  (closed by `close`)
        self._file.seek(0)
        lines = self._file.read().split(b"\n")
        if lines[0]:  # every record begins with a line break, which also ends a record that was cut short
            self.close()
            raise ValueError(f"{self._file.name} exists and is not a checkpoint. Move it, or choose another folder.")
        self._lines = {line[2:66].decode("ascii", "replace"): line for line in lines}

    def get(self, key: str) -> tuple[Codes, float] | None:
        with suppress(KeyError, ValueError):
            _, seconds, predicted = json.loads(self._lines[key])
            return np.array(predicted, np.int64), seconds
        return None

    def add(self, key: str, predicted: Codes, seconds: float) -> None:
        self._file.write(b"\n" + json.dumps([key, seconds, predicted.tolist()], separators=(",", ":")).encode())

    def close(self) -> None:
        self._file.close()


def digest(*values: Any) -> str:
    """64 hexadecimal digits that differ if any value does. `TypeError` if that cannot be promised."""
    state = hashlib.sha256()
    for piece in _pieces(values):
        state.update(piece)
    return state.hexdigest()


def pool_digest(pool: Pool) -> str:
    domains = [(each.X, each.y) for each in (pool.target, *pool.sources)]
    return digest(_code_version(), pool.classes.tolist(), domains)


def split_digest(pool: str, split: Split) -> str:
    return digest(pool, split.target, split.labeled, split.test, split.sources)


def variant_digest(name: str, variant: Variant) -> str | None:
    """None, with a warning, for an estimator that holds something whose changes would go unseen."""
    try:
        return digest(variant.estimator, repr(variant.control))
    except TypeError as error:
        warnings.warn(f"The fits of {name} are not checkpointed: {error}", stacklevel=5)
        return None


def _pieces(value: Any) -> Iterator[Any]:
    if value is None or isinstance(value, str | bytes | int | float | np.generic | os.PathLike):
        yield f"{value!r},".encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"array{value.shape}{value.dtype}".encode()
        rows = np.atleast_1d(value)
        step = max(1, _BLOCK_BYTES // max(1, rows[:1].nbytes))
        yield from (np.ascontiguousarray(rows[start : start + step]) for start in range(0, len(rows), step))
    elif isinstance(value, list | tuple | np.ndarray):
        yield f"{type(value).__name__}{len(value)}".encode()
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, dict):
        yield from _pieces(("dict", *value.items()))
    elif isinstance(value, sp.csr_array):
        yield from _pieces(("csr", value.shape, value.data, value.indices, value.indptr))
    elif isinstance(value, type):
        yield from _pieces([_class_identity(each) for each in value.__mro__])
    elif hasattr(value, "get_params"):
        yield from _pieces((type(value), value.get_params(deep=False)))
    else:
        raise TypeError(f"a change to its {type(value).__name__} could not be detected.")


def _class_identity(kind: type) -> str:
    """The name of a class that `_code_version` covers, and the text of any other."""
    if kind.__module__.partition(".")[0] in ("sshda", "sklearn", "numpy", "builtins", "abc", "typing"):
        return f"{kind.__module__}.{kind.__qualname__}"
    try:
        return inspect.getsource(kind)
    except (OSError, TypeError):
        raise TypeError(f"the code of {kind.__name__} is not in a file, so a change could not be detected.") from None


@cache
def _code_version() -> str:
    """Covers an upgrade, and an edit to an installed copy."""
    own_code = [np.fromfile(path, np.uint8) for path in sorted(_PACKAGE.rglob("*.py"))]
    return digest(np.__version__, scipy.__version__, sklearn.__version__, own_code)

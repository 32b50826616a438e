"""Finished fits on disk, each under a digest of everything that decides its result."""

import inspect
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from sshda import _native
from sshda.numerics.hashing import data_hash
from sshda.study.pool import Pool, Split
from sshda.study.variants import Variant
from sshda.tables.frame import as_frame

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pyarrow", "torch")


class Checkpoint:
    """A file in a folder: a line for each fit, only ever appended to, so that a kill costs one line at most."""

    FILE = "fits.jsonl"

    def __init__(self, folder: str | os.PathLike[str], name: str = FILE) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._file = open(Path(folder, name), "a+b", buffering=0)  # noqa: SIM115  (closed by `close`)
        self._file.seek(0)
        lines = self._file.read().split(b"\n")
        if lines[0]:  # every record begins with a line break, which also ends a record that was cut short
            self.close()
            raise ValueError(f"{self._file.name} exists and is not a checkpoint. Move it, or choose another folder.")
        self._lines = {line[2:66].decode("ascii", "replace"): line for line in lines}

    def get(self, key: str) -> list[Any] | None:
        with suppress(KeyError, ValueError):
            return json.loads(self._lines[key])[1:]
        return None

    def add(self, key: str, *values: Any) -> None:
        line = json.dumps([key, *values], separators=(",", ":"), default=np.ndarray.tolist).encode()
        self._file.write(b"\n" + line)
        self._lines[key] = line

    def close(self) -> None:
        self._file.close()


def digest(*values: Any) -> str:
    """64 hexadecimal digits that differ if any value does. `TypeError` if that cannot be promised."""
    return data_hash(*_pieces(values))


def pool_digest(pool: Pool) -> str:
    domains = [(_contents(each.X), each.y, each.ids, dict(each.rename or {})) for each in pool.forms["given"]]
    return digest(code_version(), pool.classes.tolist(), pool.scale, domains)


def split_digest(pool: str, split: Split) -> str:
    return digest(pool, split.target, split.labeled, split.test, split.sources)


def variant_digest(name: str, variant: Variant) -> str | None:
    """None, with a warning, for an estimator that holds something whose changes would go unseen."""
    try:
        return digest(variant.estimator, repr(variant.control), variant.form)
    except TypeError as error:
        warnings.warn(f"The fits of {name} are not checkpointed: {error}", stacklevel=5)
        return None


def _contents(X: Any) -> Any:
    """All of a table, since a pipeline may read a column that the encoder leaves out."""
    frame = as_frame(X)
    others = {position: repr((column.type, column.to_pylist())) for position, column in frame.others.items()}
    return type(X).__name__, frame.numbers, frame.booleans, others, frame.columns


def _pieces(value: Any) -> Iterator[Any]:
    if value is None or isinstance(value, str | bytes | int | float | np.generic | os.PathLike | sp.csr_array):
        yield value
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield np.atleast_1d(value)
    elif isinstance(value, list | tuple | np.ndarray):
        yield type(value).__name__, len(value)
        for item in value:
            yield from _pieces(item)
    elif isinstance(value, dict):
        yield from _pieces(("dict", *value.items()))
    elif isinstance(value, type):
        yield from _pieces([_class_identity(each) for each in value.__mro__])
    elif hasattr(value, "get_params"):
        yield from _pieces((type(value), value.get_params(deep=False)))
    else:
        raise TypeError(f"a change to its {type(value).__name__} could not be detected.")


def _class_identity(kind: type) -> str:
    """The name of a class that `code_version` covers, and the text of any other."""
    if kind.__module__.partition(".")[0] in ("sshda", "sklearn", "numpy", "builtins", "abc", "typing"):
        return f"{kind.__module__}.{kind.__qualname__}"
    try:
        return inspect.getsource(kind)
    except (OSError, TypeError):
        raise TypeError(f"the code of {kind.__name__} is not in a file, so a change could not be detected.") from None


@cache
def code_version() -> str:
    """Covers an upgrade, an edit to an installed copy, a new build of the core, and the libraries that compute."""
    compiled = sorted(path for path in Path(_native.core.__file__).parent.iterdir() if path.suffix in (".so", ".pyd"))
    own_code = [np.fromfile(path, np.uint8) for path in [*sorted(_PACKAGE.rglob("*.py")), *compiled]]
    versions = [next((each.version for each in distributions(name=name)), None) for name in _LIBRARIES]
    return digest(versions, _native.ISA, own_code)

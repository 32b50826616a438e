"""Plain data as JSON and a list of arrays, and back.

Numbers, strings, None and lists stand for themselves. Anything else is an object with one key, which names its kind.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.io.matrices import compressed
from sshda.io.records import RECORDS

_KINDS = "biufU"


def encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """The JSON form of `value`, which refers by position to the arrays that are appended to `arrays`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays) for item in items]

    kind = type(value)
    if isinstance(value, np.generic) and value.dtype.kind in _KINDS:
        return {"scalar": [value.dtype.str, encode(value.item(), arrays)]}
    if kind is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in _KINDS:
        if value.shape == (0,):  # a part of its own would take longer to read than the rest of a small model
            return {"empty": value.dtype.str}
        position = next((i for i, array in enumerate(arrays) if _is_same(array, value)), len(arrays))
        arrays[position : position + 1] = [value]
        return {"array": position}
    if isinstance(value, np.ndarray) and value.ndim == 1 and all(isinstance(item, str) for item in value):
        return {"strings": value.tolist()}
    if sp.issparse(value) and value.format in ("csr", "csc"):
        return {value.format: [*each([value.data, value.indices, value.indptr]), list(map(int, value.shape))]}
    if kind is list:
        return each(value)
    if kind is tuple:
        return {"tuple": each(value)}
    if kind is dict:
        return {"dict": [each(pair) for pair in value.items()]}
    if RECORDS.get(kind.__name__) == kind.__module__:
        names = getattr(value, "_fields", None) or [field.name for field in dataclasses.fields(value) if field.init]
        return {"record": [kind.__name__, {name: encode(getattr(value, name), arrays) for name in names}]}
    raise TypeError(f"{kind.__module__}.{kind.__name__} is not plain data")


def _is_same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Whether they view the same memory in the same way. SciPy keeps new views of a sparse matrix's parts."""
    return first.shape == second.shape and first.__array_interface__ == second.__array_interface__


def decode(node: Any, array: Callable[[int], NDArray[Any]], record: Callable[[str, dict[str, Any]], Any]) -> Any:
    """The inverse of `encode`. `array` gives the array at a position, and `record` makes one from its fields."""

    def each(items: Any) -> list[Any]:
        return [decode(item, array, record) for item in items]

    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return each(node)
        case {"float": str(text)}:
            return float(text)
        case {"scalar": [str(dtype), value]} if np.dtype(dtype).kind in _KINDS:
            return np.dtype(dtype).type(*each([value]))
        case {"empty": str(dtype)} if np.dtype(dtype).kind in _KINDS:
            return np.empty(0, dtype)
        case {"array": int(position)} if array(position).dtype.kind in _KINDS:
            return array(position)
        case {"strings": list(items)} if all(isinstance(item, str) for item in items):
            return np.array(items, object)
        case {"csr": [data, indices, indptr, shape]} | {"csc": [data, indices, indptr, shape]}:
            data, indices, indptr = each([data, indices, indptr])
            return compressed(sp.csr_array if "csr" in node else sp.csc_array, data, indices, indptr, shape)
        case {"tuple": list(items)}:
            return tuple(each(items))
        case {"dict": list(pairs)}:
            return {key: value for key, value in map(each, pairs)}  # noqa: C416
        case {"record": [str(name), dict(fields)]}:
            return record(name, dict(zip(fields, each(fields.values()), strict=True)))
    raise ValueError(f"it holds an entry of an unknown kind, {str(node)[:60]}")

"""Users' row ids, in one form in which those of two files can be compared."""

import re
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from sshda.labels import as_values

NO_ID = ""

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")  # how a column of integers with gaps is often written


def read_ids(ids: Any, name: str = "ids") -> NDArray[np.object_]:
    """Each id as text, so that 7, 7.0, "7" and "7.0" are equal. None, NaN, NA, a mask or a blank becomes `NO_ID`."""
    values = as_values(ids)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must hold one id for each row, such as a column's values, not shape {values.shape}.")
    values = values.ravel()
    if values.dtype.kind in "iu":
        return np.array(list(map(str, values.tolist())), object)
    return np.array([_as_text(value, name) for value in values], object)


def find_ids(ids: NDArray[np.object_], among: NDArray[np.object_]) -> NDArray[np.intp]:
    """The first position of each of `ids` in `among`, or −1. A missing id matches nothing."""
    positions = dict(zip(among[::-1].tolist(), range(len(among))[::-1], strict=True)) | {NO_ID: -1}
    return np.fromiter((positions.get(each, -1) for each in ids.tolist()), np.intp, len(ids))


def _as_text(value: Any, name: str) -> str:
    if isinstance(value, str | bytes | UUID):
        text = (value.decode() if isinstance(value, bytes) else str(value)).strip()
        return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text
    if isinstance(value, int | np.integer) and not isinstance(value, bool | np.timedelta64):
        return str(value)
    if value is None or type(value).__name__ == "NAType" or value != value:
        return NO_ID
    if not isinstance(value, float | np.floating) or not float(value).is_integer():
        raise ValueError(f"{name} must hold integers or text, not {value!r}. Convert it to text.")
    if np.abs(np.spacing(value)) > 1:
        raise ValueError(f"{name} holds {value:.0f} as a float, which has lost its last digits. Read the ids as text.")
    return str(int(value))

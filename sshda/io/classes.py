"""Labels as files spell them, and as the estimators take them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sshda.labels import UNLABELED

MARKERS = frozenset({"-1", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "?"})
MINUS_ONE = "\N{MINUS SIGN}1"
"""The name of the class -1, which the estimators would take for no label. It is written to files as -1."""

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# As pandas and spreadsheets write 1, and as numpy.savetxt does. 01 and 1.000 may be other classes than 1.
_DECORATED = re.compile(r"-?(0|[1-9][0-9]*)[.,](0|00|0{4,})|-?[0-9]\.[0-9]+e\+[01][0-9]")


def clean(text: str) -> str:
    """A name without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", text.strip("\0").strip())


def parse_labels(values: Iterable[Any], unlabeled: Collection[str] | None) -> NDArray[Any]:
    """`values` as `Dataset.y`: integers if every label is one, otherwise strings."""
    values = values.tolist() if isinstance(values, np.ndarray) else list(values)
    markers = MARKERS if unlabeled is None else set(map(_spelling, unlabeled))
    names = {value: _spelling(value) for value in set(values)}
    names = {value: MINUS_ONE if name == "-1" else name for value, name in names.items() if name not in {"", *markers}}
    if all(map(_INTEGER.fullmatch, names.values())):
        numbers = {value: int(name) for value, name in names.items()}
        return np.array([numbers.get(value, UNLABELED) for value in values], np.int64)
    return np.array([names.get(value) for value in values], object)


def as_text(y: NDArray[Any]) -> NDArray[Any]:
    """`Dataset.y` as strings, to stand beside another file's."""
    return y if y.dtype == object else np.array([None if v == UNLABELED else str(v) for v in y.tolist()], object)


def _spelling(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = clean(value.decode() if isinstance(value, bytes) else str(value))
    if _DECORATED.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        return str(int(number))
    return text

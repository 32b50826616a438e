"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 40 %, and bounds such as <0.5."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sshda.tables.cells import matches

MARKS = (".", ",")
BOUND = r"(?:[<>]=?|[≤≥~≈])\s*"

_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
_SPACES = r" '’\x{a0}\x{202f}\x{2009}"
_MONEY = rf"[{_SPACES}]?[$€£¥₹][{_SPACES}]?"


def read_numerals(texts: pa.Array, mark: str = ".") -> NDArray[np.float64]:
    """The number in each text, or NaN. A bound gives its limit. `mark` is the decimal mark where either could be."""
    values = np.full(len(texts), np.nan)
    if mark == ".":
        _fill(values, texts, matches(texts, _PLAIN))
    rest = np.flatnonzero(np.isnan(values))
    if len(rest):
        bare, scale = _undecorated(texts.take(rest))
        first, second = (_read_with(bare, each) for each in (mark, *set(MARKS) - {mark}))
        values[rest] = np.where(np.isnan(first), second, first) / scale
    return values


def decimal_marks(texts: pa.Array) -> dict[str, int]:
    """For each decimal mark, how many texts are a number with that mark only."""
    bare, _ = _undecorated(texts)
    point, comma = (matches(bare, _grammar(mark)) for mark in MARKS)
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def find_unit(texts: pa.Array) -> str | None:
    """The one unit that follows the numbers in some of the texts, as in "12 kg". Several units are no number."""
    found = pc.extract_regex(
        texts, rf"^(?:{BOUND})?[-+]?[\d.,]*\d ?(?P<unit>[a-zA-Z°µμ][a-zA-Z°µμ/²³]{{0,11}})$"
    ).drop_null()
    units = found.field("unit").unique()
    return units[0].as_py() if len(units) == 1 and len(found) >= 3 else None


def without_unit(texts: pa.Array, unit: str) -> pa.Array:
    return pc.replace_substring_regex(texts, rf"(\d) ?\Q{unit}\E$", r"\1")


def _undecorated(texts: pa.Array) -> tuple[pa.Array, NDArray[np.int64]]:
    """Each text without its bound, currency and percent sign, and what its number must be divided by."""
    scale = np.where(matches(texts, ".*%"), 100, 1)
    texts = pc.replace_substring(texts, "\N{MINUS SIGN}", "-")
    texts = pc.replace_substring_regex(texts, rf"^{BOUND}|{_MONEY}|[{_SPACES}]?%$", "")
    return pc.replace_substring_regex(texts, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2"), scale  # accountants' signs


def _separators(mark: str) -> str:
    return f"[{_SPACES}{',' if mark == '.' else '.'}]"


def _grammar(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{_separators(mark)}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return rf"[-+]?(?:(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


def _read_with(texts: pa.Array, mark: str) -> NDArray[np.float64]:
    values = np.full(len(texts), np.nan)
    plain = pc.replace_substring(pc.replace_substring_regex(texts, _separators(mark), ""), mark, ".")
    _fill(values, plain, matches(texts, _grammar(mark)) & matches(plain, _PLAIN))
    return values


def _fill(values: NDArray[np.float64], texts: pa.Array, is_plain: NDArray[np.bool_]) -> None:
    values[is_plain] = texts.filter(is_plain).cast(pa.float64()).to_numpy()

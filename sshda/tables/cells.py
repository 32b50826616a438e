"""A column as its distinct texts, so that each is read once however many rows hold it."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

GAPS = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?")
"""What stands for an empty cell in any column, in lower case."""

_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # from the full-width forms of East Asian keyboards


@dataclass(frozen=True, eq=False)
class Cells:
    """`texts` are distinct and never a gap. `codes` gives each row's position in them, or their number for a gap."""

    texts: pa.Array
    codes: NDArray[np.integer[Any]]

    @classmethod
    def of(cls, column: Any) -> "Cells":
        """A value is spelt alike whatever its type: without outer spaces, 1.0 as 1, and True as true."""
        texts, codes = _distinct(column)
        texts = texts.cast(pa.large_string())
        if not pc.all(pc.string_is_ascii(texts)).as_py():
            plain = (unicodedata.normalize("NFC", text).translate(_NARROW) for text in texts.fill_null("").to_pylist())
            texts = pa.array(plain, texts.type)
        texts = pc.utf8_trim_whitespace(texts)
        lower = pc.utf8_lower(texts)
        texts = pc.if_else(is_in(lower, ("true", "false")), lower, texts)
        return cls(texts, codes).respelt(pc.if_else(is_in(lower, GAPS), None, texts))

    def respelt(self, texts: pa.Array) -> "Cells":
        """With these in place of its texts. They may repeat, or be null for a gap."""
        texts, merged = _distinct(texts)
        return Cells(texts, self.spread(merged, np.int32(len(texts))))

    def folded(self) -> "Cells":
        """In lower case and without a final full stop. Codes of one or two letters keep their case."""
        texts = pc.replace_substring_regex(self.texts, r"([^\d.])\.$", r"\1")
        texts = pc.if_else(pc.greater(pc.utf8_length(texts), 2), pc.utf8_lower(texts), texts)
        return self if texts.equals(self.texts) else self.respelt(texts)

    @property
    def counts(self) -> NDArray[np.intp]:
        """How many rows hold each text."""
        return np.bincount(self.codes, minlength=len(self.texts) + 1)[:-1]

    @property
    def is_gap(self) -> NDArray[np.bool_]:
        return self.codes == len(self.texts)

    def spread(self, values: NDArray[Any], gap: Any) -> NDArray[Any]:
        """A value for each row, from one for each text."""
        return np.append(values, gap)[self.codes]


def is_in(texts: pa.Array, choices: Any) -> NDArray[np.bool_]:
    return pc.is_in(texts, pa.array(choices, texts.type)).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Where the whole text fits the pattern."""
    return pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False).to_numpy(zero_copy_only=False)


def _distinct(column: Any) -> tuple[pa.Array, NDArray[np.integer[Any]]]:
    if pa.types.is_null(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.dictionary, encoded.indices.cast(pa.int32()).fill_null(len(encoded.dictionary)).to_numpy()

"""Columns of text that become several features: categories, and the words of free text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from sshda.domain import CATEGORY, DERIVED, GAP, Floats
from sshda.tables.cells import Cells
from sshda.tables.quantities import read_texts

_SURE_LEVELS = 50  # the commonest categories, which get a feature however few rows they have
_ROWS_OF_A_LEVEL = 5  # what any other category needs
_MOST_LEVELS = 1000
_MOST_WORDS = 200
_TEXTS_TO_LEARN = 20_000


@dataclass(frozen=True, eq=False)
class Categories:
    """A 0/1 feature for each of the `levels` of one column, and one for its gaps if `marks_gaps`.

    The level "" takes rare and unseen values. Without it, they are 0 throughout.
    """

    position: int
    levels: NDArray[Any]
    marks_gaps: bool

    @classmethod
    def of(cls, position: int, cells: Cells) -> "Categories":
        cells = cells.folded()
        levels = commonest(cells.texts, cells.counts, 1)
        has_rare = len(levels) < np.count_nonzero(cells.counts)
        return cls(position, np.array([""] * int(has_rare) + levels, object), bool(cells.is_gap.any()))

    def features(self) -> tuple[list[int], list[str]]:
        """The kind and the level of each."""
        return [CATEGORY] * len(self.levels) + [GAP] * self.marks_gaps, [*self.levels, *[""] * self.marks_gaps]

    def __call__(self, cells: Cells) -> sp.csr_array:
        cells = cells.folded()
        levels = pa.array(self.levels, cells.texts.type)
        found = pc.index_in(cells.texts, levels)
        if found.null_count:  # a reader that finds only numbers in the column turns 01 into 1
            theirs, ours = (pa.array(read_texts(each, "."), from_pandas=True) for each in (cells.texts, levels))
            found = pc.coalesce(found, pc.index_in(theirs, ours, skip_nulls=True))
        found = found.fill_null(0 if self.levels[0] == "" else -1).to_numpy()
        codes = cells.spread(found, np.int32(len(self.levels) if self.marks_gaps else -1))
        is_set = codes >= 0
        indptr = np.zeros(len(codes) + 1, np.int32)
        np.cumsum(is_set, out=indptr[1:])
        shape = len(codes), len(self.levels) + self.marks_gaps
        return sp.csr_array((np.ones(indptr[-1], np.float32), codes[is_set], indptr), shape=shape)


@dataclass(frozen=True, eq=False)
class Words:
    """The tf-idf `weights` of the commonest `words` of one column of free text, scaled to length 1 in each row."""

    position: int
    words: NDArray[Any]
    weights: Floats

    @classmethod
    def of(cls, position: int, cells: Cells) -> "Words | None":
        """None unless the texts have several words each, some of which recur."""
        texts = cells.texts.take(pc.sort_indices(cells.texts)[:: -(-len(cells.texts) // _TEXTS_TO_LEARN)])
        if pc.mean(pc.count_substring(texts, " ")).as_py() < 1.5:
            return None
        counter = _counter(binary=True)
        try:
            counts = np.asarray(counter.fit_transform(texts.to_pylist()).sum(axis=0)).ravel()
        except ValueError:  # there is no word at all
            return None
        chosen = np.argsort(-counts, kind="stable")
        chosen = np.sort(chosen[(counts[chosen] > 1) & (counts[chosen] < len(texts))][:_MOST_WORDS])
        weights = 1 + np.log((1 + len(texts)) / (1 + counts[chosen]))
        return cls(position, counter.get_feature_names_out()[chosen], weights) if len(chosen) else None

    def features(self) -> tuple[list[int], list[str]]:
        return [DERIVED] * len(self.words), self.words.tolist()

    def __call__(self, cells: Cells) -> sp.csr_array:
        from sklearn.preprocessing import normalize

        counts = _counter(vocabulary=self.words).transform([*cells.texts.to_pylist(), ""])
        return sp.csr_array(normalize(counts @ sp.diags_array(self.weights)))[cells.codes].sorted_indices()


def is_mostly_unique(cells: Cells) -> bool:
    """Whether a column holds names or free text rather than categories: few of its rows share a value."""
    counts = cells.counts
    return bool(np.count_nonzero(counts) >= 10 and np.count_nonzero(counts == 1) > 0.75 * counts.sum())


def commonest(texts: pa.Array, counts: NDArray[np.intp], fewest_rows: int) -> list[str]:
    """The texts that get a feature of their own, sorted. The order of the rows does not matter."""
    table = pa.table({"text": texts, "count": counts}).filter(counts >= fewest_rows)
    table = table.sort_by([("count", "descending"), ("text", "ascending")])[:_MOST_LEVELS]
    kept = max(_SURE_LEVELS, int(np.count_nonzero(table["count"].to_numpy() >= _ROWS_OF_A_LEVEL)))
    return sorted(table["text"][:kept].to_pylist())


def _counter(**options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(lowercase=True, token_pattern=r"(?u)\b\w\w+\b", **options)

"""What a form is, and the ways to put forms together."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from sshda.domain import Floats, Matrix
from sshda.numerics.blocks import block_rows, row_blocks

Kind = TypeVar("Kind", bound="Form")

FEWEST_BLOCK_ROWS = 64


class Form(ABC):
    """A function of rows, as a dataclass whose fields are plain data and other forms.

    The fields hold every number that its result depends on, and its name and fields are part of the saved format. So a
    form never changes its meaning: a new behaviour is a new form, or a new field whose default keeps the old one.
    """

    @abstractmethod
    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        """A row of output for each row of `X`, which is never written to."""

    def check(self) -> None:  # noqa: B027
        """Refuse loaded fields that compiled code, or a loop, would trust. NumPy checks the rest as it runs."""

    def find(self, kind: type[Kind]) -> list[Kind]:
        """The forms of that kind within this one, in the order in which they run."""
        fields = (value if isinstance(value, list) else [value] for value in vars(self).values())
        inner = [found for values in fields for part in values if isinstance(part, Form) for found in part.find(kind)]
        return [self, *inner] if isinstance(self, kind) else inner


def require(holds: Any, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


@dataclass(eq=False)
class Chain(Form):
    """Each step works on the output of the one before."""

    steps: list[Form]

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        for step in self.steps:
            X = step(X, threads)
        return X


@dataclass(eq=False)
class Sum(Form):
    """The sum of what the branches make of the same rows."""

    branches: list[Form]

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        return reduce(np.add, (branch(X, threads) for branch in self.branches))


@dataclass(eq=False)
class Part(Form):
    """The columns from `start` up to `stop`."""

    start: int
    stop: int | None

    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        return X[:, self.start : self.stop]


@dataclass(eq=False)
class InBlocks(Form):
    """`form`, on at most `most_rows` rows at a time and on fewer wide ones, which bounds its working memory."""

    form: Form
    most_rows: int

    def __call__(self, X: Matrix, threads: int = 1) -> Floats:
        size = min(self.most_rows, max(FEWEST_BLOCK_ROWS, block_rows(X)))
        parts = [self.form(block, threads) for block in row_blocks(X, size)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def check(self) -> None:
        require(type(self.most_rows) is int and self.most_rows > 0, "a block has no rows")

"""What a form is, and the ways to put forms together."""

from abc import ABC, abstractmethod

from sshda.domain import Matrix


class Form(ABC):
    """A function of rows, as a dataclass whose fields are plain data and other forms.

    The fields hold every number that its result depends on, and its name and fields are part of the saved format. So a
    form never changes its meaning: a new behaviour is a new form, or a new field whose default keeps the old one.
    """

    @abstractmethod
    def __call__(self, X: Matrix, threads: int = 1) -> Matrix:
        """A row of output for each row of `X`, which is never written to."""

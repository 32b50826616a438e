"""Reading users' files, writing labels, and saving models."""

from typing import TYPE_CHECKING

from sshda.lazy import exports

if TYPE_CHECKING:
    from sshda.io.dataset import Dataset
    from sshda.io.models import load, save
    from sshda.io.output import write_labels
    from sshda.io.reading import read, read_variables

__all__ = ["Dataset", "load", "read", "read_variables", "save", "write_labels"]

__getattr__, __dir__ = exports(
    __name__,
    {
        "Dataset": "sshda.io.dataset",
        "load": "sshda.io.models",
        "read": "sshda.io.reading",
        "read_variables": "sshda.io.reading",
        "save": "sshda.io.models",
        "write_labels": "sshda.io.output",
    },
)

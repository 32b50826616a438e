"""The tasks on which AutoHDA was tuned, and those whose targets had no part in any choice."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import StandardScaler, normalize

from bench.tasks import Split, Task, real_tasks
from sshda import Source

# name: source, target, paired. A domain without a folder is one of scikit-learn's.
HELD_OUT = {
    "scene": ("scene15/view40", "scene15/view59", True),
    "scene2": ("scene15/view59", "scene15/view20", True),
    "ccv": ("ccv/view1", "ccv/view2", True),
    "r21578": ("reuters21578_orgs_people/src", "reuters21578_orgs_places/tar", False),
    "pen>usps": ("digits/pendigits", "digits/usps", False),
    "usps>pen": ("digits/usps", "digits/pendigits", False),
    "pen>digits": ("digits/pendigits", "digits", False),
    "cancer": ("cancer_first", "cancer_rest", True),
    "hwu64": ("embeddings/hwu64_distilbert", "embeddings/hwu64_multi", True),
    "stackoverflow": ("embeddings/stackoverflow_minilm", "embeddings/stackoverflow_e5", True),
    "trec": ("embeddings/trec_minilm", "embeddings/trec_e5", True),
}
TABULAR = {"cancer"}
GROUPS = ["suite", "held-out"]


def task_groups(data: Path, scratch: Path) -> dict[str, list[Task]]:
    """Each of `GROUPS`; "suite" is what `data` lists, and the other has those tasks whose files are there."""
    for name, X, y in _bundled_domains():
        np.savez(scratch / name, X=X, y=y)
    held_out = [
        Task(name, *((data if "/" in each else scratch) / f"{each}.npz" for each in domains), paired)
        for name, (*domains, paired) in HELD_OUT.items()
    ]
    return {
        "suite": real_tasks(data),
        "held-out": [task for task in held_out if task.source.exists() and task.target.exists()],
    }


def prepared(task: Task, split: Split) -> Split:
    """What a careful user would give the other methods: standardised columns for a table, else rows of unit length."""
    scale = StandardScaler().fit_transform if task.name in TABULAR else normalize
    return split._replace(X=scale(split.X), source=Source(scale(split.source.X), split.source.y))


def _bundled_domains() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """A table gives two domains: its first columns, and the rest."""
    yield "digits", *datasets.load_digits(return_X_y=True)
    X, y = datasets.load_breast_cancer(return_X_y=True)
    yield "cancer_first", X[:, :10], y
    yield "cancer_rest", X[:, 10:], y

"""The tasks on which AutoHDA was tuned, confirmed and tested. The groups were fixed before the first experiment."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import StandardScaler, normalize

from bench.tasks import Split, Task, real_tasks
from sshda import Source

TUNING = ["surf>decaf", "decaf>surf", "fac>kar", "text>bird", "en>sp", "leaves", "pen>mnist", "fou>mor"]
CONFIRMATION = ["surf>gnet", "office31", "fou>pix", "bird>text", "wiki", "sport"]

# name: source, target, paired. A domain without a folder is one of scikit-learn's.
FURTHER = {
    "fou>mor": ("mfeat/fou", "mfeat/mor", True),
    "kar>fac": ("mfeat/kar", "mfeat/fac", True),
    "pix>fou": ("mfeat/pix", "mfeat/fou", True),
    "mnist>pen": ("digits/mnist_test", "digits/pendigits", False),
    "margin>texture": ("leaves100/margin", "leaves100/texture", True),
    "sp>en": ("reuters1200/sp", "reuters1200/en", True),
    "topics>sift": ("wikipedia/text_lda10", "wikipedia/image_sift128", True),
    "dslr>amazon": ("office31/dslr_surf600", "office31/amazon_surf800", False),
    "gnet>caltech": ("office_caltech10/amazon_googlenet", "office_caltech10/caltech_surf", False),
    "decaf>webcam": ("office_caltech10/amazon_decaf6_200rows", "office_caltech10/webcam_surf", False),
    "seg2>seg1": ("bbcsport/seg2", "bbcsport/seg1", True),
    "pen>digits": ("digits/pendigits", "digits", False),
    "iris": ("iris_first", "iris_rest", True),
    "wine": ("wine_first", "wine_rest", True),
    "cancer": ("cancer_first", "cancer_rest", True),
}
TABULAR = {"fou>mor", "iris", "wine", "cancer"}
GROUPS = ["suite", "tuning", "confirmation", "held-out"]


def task_groups(data: Path, scratch: Path) -> dict[str, list[Task]]:
    """Each of `GROUPS`; "suite" is what `data` lists. scikit-learn's data sets are written to `scratch`."""
    for name, X, y in _bundled_domains():
        np.savez(scratch / name, X=X, y=y)
    suite = real_tasks(data)
    tasks = {task.name: task for task in suite}
    for name, (*domains, paired) in FURTHER.items():
        source, target = ((data if "/" in each else scratch) / f"{each}.npz" for each in domains)
        tasks[name] = Task(name, source, target, paired)
    held_out = [name for name in FURTHER if name not in TUNING]
    others = ([tasks[name] for name in names] for names in (TUNING, CONFIRMATION, held_out))
    return dict(zip(GROUPS, [suite, *others], strict=True))


def prepared(task: Task, split: Split) -> Split:
    """What a careful user would give the other methods: standardised columns for a table, else rows of unit length."""
    scale = StandardScaler().fit_transform if task.name in TABULAR else normalize
    return split._replace(X=scale(split.X), source=Source(scale(split.source.X), split.source.y))


def _bundled_domains() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """A table gives two domains: its first columns, and the rest."""
    yield "digits", *datasets.load_digits(return_X_y=True)
    for name, load, cut in [
        ("iris", datasets.load_iris, 2),
        ("wine", datasets.load_wine, 5),
        ("cancer", datasets.load_breast_cancer, 10),
    ]:
        X, y = load(return_X_y=True)
        yield f"{name}_first", X[:, :cut], y
        yield f"{name}_rest", X[:, cut:], y

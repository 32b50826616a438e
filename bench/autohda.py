"""Measure AutoHDA on raw features.

python -m bench.autohda accuracy --data DIR      beside SVMt, KHDA and JMEA, in every setting
python -m bench.autohda ablation --data DIR      without each of its parts
python -m bench.autohda calibration --data DIR   calibration, and accuracy on rows that `fit` never saw
python -m bench.autohda published --data DIR     Wang and Breckon's ten Office-Caltech splits
python -m bench.autohda speed                    seconds for a fit, over KHDA's (the target is at most 5)
"""

import argparse
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.autohda_tasks import GROUPS, prepared, task_groups
from bench.data import add_data_option
from bench.link_tasks import print_table
from bench.tasks import SHOTS, SIZES, Split, Task, accuracy, calibration_error, read_domain, synthetic
from sshda import JMEA, KHDA, AutoHDA, Source
from sshda.auto.settings import Settings
from sshda.baselines import SVMt

Table = Iterator[list[str]]


ABLATIONS = {
    "nothing removed": {},
    "feature scaling": {"scales_features": False},
    "partial whitening": {"whitening": 0},
    "smoothing": {"smoothing_steps": 0, "own_share": 1},
    "neighbours' votes": {"vote_share": 0},
    "class means": {"vote_share": 1},
    "guidance by the learners": {"supervision": 0, "table_supervision": 0},
    "Poisson start": {"poisson_steps": 0},
    "annealing": {"first_sharpness": Settings.last_sharpness},
    "learnt metric": {"metric_period": 10**6},
    "size offsets": {"even_exponent": 0, "uneven_exponent": 0},
    "class resemblances": {"trust_per_correlation": 0},
}


def ablated(changes: dict) -> type:
    return type("AutoHDA", (AutoHDA,), {"_settings": Settings(**changes)})


def fitted(split: Split, method=AutoHDA, **params):
    return method(**params).fit(split.X, split.y, source=split.source)


def score(split: Split, method=AutoHDA, **params) -> float:
    return accuracy(fitted(split, method, **params).transduction_, split)


def measured(tasks: list[Task], setting: str, seeds: int, measure: Callable) -> np.ndarray:
    """`measure(task, split)` gives a list of figures. Their means over the splits, with a column for each task."""
    each_task = [[measure(task, split) for split in task.splits(setting, seeds, raw=True)] for task in tasks]
    return np.mean(each_task, axis=1).T


def by_task(title: str, tasks: list[Task], names: list[str], figures: np.ndarray) -> Table:
    yield [title, *names]
    digits = [3 if "error" in name else 1 for name in names]
    for name, column in zip([*(task.name for task in tasks), "mean"], [*figures.T, figures.mean(axis=1)], strict=True):
        yield [name, *(f"{figure:.{count}f}" for figure, count in zip(column, digits, strict=True))]


def accuracies(tasks: list[Task], options: argparse.Namespace) -> Table:
    others = [SVMt, KHDA, *([JMEA] if find_spec("torch") else [])]

    def measure(task: Task, split: Split) -> list[float]:
        return [*(score(prepared(task, split), method) for method in others), score(split)]

    figures = np.concatenate([measured(tasks, setting, options.seeds or 5, measure) for setting in SHOTS])
    names = [f"{setting} {method.__name__}" for setting in SHOTS for method in (*others, AutoHDA)]
    return by_task("task", tasks, names, figures)


def ablation(tasks: list[Task], options: argparse.Namespace) -> Table:
    def measure(task: Task, split: Split) -> list[float]:
        figures = [score(split, ablated(changes)) for changes in ABLATIONS.values()]
        return [*figures, score(split, class_prior=np.bincount(split.truth[split.y == -1]))]

    figures = np.column_stack([measured(tasks, each, options.seeds or 5, measure).mean(axis=1) for each in SHOTS])
    yield ["removed", *SHOTS]
    for name, row in zip([*ABLATIONS, "nothing, and told the true class sizes"], figures, strict=True):
        yield [
            name,
            *(
                f"{each:.1f}" if name == "nothing removed" else f"{each - whole:+.1f}"
                for each, whole in zip(row, figures[0], strict=True)
            ),
        ]


def calibration(tasks: list[Task], options: argparse.Namespace) -> Table:
    def measure(task: Task, split: Split) -> list[float]:
        unlabeled = np.flatnonzero(split.y == -1)
        whole = fitted(split).label_distributions_[unlabeled]
        new = unlabeled[::3]
        X, y, truth = (np.delete(each, new, axis=0) for each in (split.X, split.y, split.truth))
        model = fitted(seen := Split(X, y, split.source, truth))
        return [
            calibration_error(whole, split.truth[unlabeled]),
            accuracy(model.transduction_, seen),
            100 * model.score(split.X[new], split.truth[new]),
        ]

    names = ["calibration error", "fitted rows", "new rows"]
    return by_task("3-shot", tasks, names, measured(tasks, "3-shot", options.seeds or 5, measure))


def published(tasks: list[Task], options: argparse.Namespace) -> Table:
    folder = options.data / "office_caltech10"
    yield ["task", "AutoHDA"]
    means = []
    with np.load(folder / "published_splits.npz") as rows:
        for source, target in product(["amazon", "caltech"], ["webcam", "dslr"]):
            Xs, ys = read_domain(folder / f"{source}_surf.npz", raw=True)
            X, truth = read_domain(folder / f"{target}_decaf6.npz", raw=True)
            scores = []
            for k in range(10):
                y = np.where(np.isin(np.arange(len(X)), rows[f"labelled_{target}_{k}"]), truth, -1)
                lent = rows[f"source_{source}_{k}"]
                scores.append(score(Split(X, y, Source(Xs[lent], ys[lent]), truth)))
            means.append(np.mean(scores))
            yield [f"{source} → {target}", f"{means[-1]:.1f}"]
    yield ["mean", f"{np.mean(means):.1f}"]


def speed(tasks: list[Task], options: argparse.Namespace) -> Table:
    def seconds(split: Split, method) -> float:
        start = time.perf_counter()
        fitted(split, method)
        return time.perf_counter() - start

    yield ["task", "KHDA", "AutoHDA", "ratio"]
    splits = {name: synthetic(*size) for name, size in SIZES.items()}
    splits |= {task.name: next(task.splits("3-shot", 1, raw=True)) for task in tasks}
    for name, split in splits.items():
        theirs, ours = (min(seconds(split, method) for _ in range(5)) for method in (KHDA, AutoHDA))
        yield [name, f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.1f}"]


def main() -> None:
    studies = {
        "accuracy": accuracies,
        "ablation": ablation,
        "calibration": calibration,
        "published": published,
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    add_data_option(parser)
    parser.add_argument("--group", choices=GROUPS, default="suite")
    parser.add_argument("--seeds", type=int, help="splits of each task (default: 5)")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print_table(studies[options.study](task_groups(options.data, Path(scratch))[options.group], options))


if __name__ == "__main__":
    main()

"""Measure what a source is worth to AutoHDA.

python -m bench.links accuracy --data DIR       without and with the source, in every setting
python -m bench.links coincidences --data DIR   what false links cost (the target is at most 2 points)
python -m bench.links speed --data DIR          beside a dense Wasserstein-Procrustes (the target is 3 times as fast)
python -m bench.links large                     a million rows in each domain (the target is 4 GiB, and linear time)
"""

import argparse
import resource
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from bench.data import add_data_option
from bench.link_tasks import SETTINGS, Case, groups, link_tasks, print_table
from sshda import AutoHDA, Source

Table = Iterator[list[str]]


def alone(case: Case) -> float:
    return case.accuracy(case.fit(source=None).transduction_)


def accuracy(options: argparse.Namespace) -> Table:
    found = groups(link_tasks(options.data))
    yield ["setting", *(f"{name} ({len(tasks)})" for name, tasks in found.items())]
    for setting in options.settings:
        cells = []
        for tasks in found.values():
            cases = (
                each
                for task in tasks
                if task.paired or setting != "pairs"
                for each in task.cases(setting, options.seeds)
            )
            before, after = np.mean([(alone(each), each.accuracy(each.fit().transduction_)) for each in cases], axis=0)
            cells.append(f"{before:.1f} → **{after:.1f}**")
        yield [setting, *cells]


def wrong_names(case: Case) -> dict:
    y = case.source.y
    return {"source": replace(case.source, y=np.where(y < 0, y, (y + 1) % (y.max() + 1)))}


def numbered_rows(case: Case) -> dict:
    """Both files are sorted by class, but the source has only half of its odd classes' rows, and other column names."""
    X, order = case.source.X, np.argsort(case.source.y, kind="stable")
    order = order[(case.source.y[order] % 2 == 0) | (np.arange(len(order)) % 2 == 0)]
    source = Source(
        X.iloc[order].add_prefix("their ") if isinstance(X, pd.DataFrame) else X[order],
        case.source.y[order],
        ids=range(len(order)),
    )
    return {"source": source, "ids": np.arange(len(case.y))}


def numbered_columns(case: Case) -> dict:
    rng = np.random.default_rng(0)
    A, B = (pd.DataFrame(X) for X in (case.source.X, case.X))
    A, B = (X.set_axis([f"f{each}" for each in rng.permutation(X.shape[1])], axis=1) for X in (A, B))
    return {"X": B, "source": replace(case.source, X=A)}


def exchanged_meanings(case: Case) -> dict:
    A = case.source.X
    return {"source": replace(case.source, X=A.set_axis(np.roll(A.columns, len(A.columns) // 2), axis=1))}


def coincidences(options: argparse.Namespace) -> Table:
    tasks = link_tasks(options.data)
    kinds = ["embeddings", "tables", "views"]
    yield ["coincidence", *kinds]
    cases = {
        kind: [
            in_class_order(each) for task in tasks if kind in task.group for each in task.cases("3-shot", options.seeds)
        ]
        for kind in kinds
    }
    before = {kind: np.mean([alone(each) for each in cases[kind]]) for kind in kinds if cases[kind]}
    for change in (wrong_names, numbered_rows, numbered_columns, exchanged_meanings):
        cells = dict.fromkeys(kinds, "")
        for kind in before if change is not exchanged_meanings else ["tables"]:
            after = np.mean([each.accuracy(each.fit(**change(each)).transduction_) for each in cases[kind]])
            cells[kind] = f"{after - before[kind]:+.1f}"
        yield [change.__name__.replace("_", " "), *cells.values()]


def in_class_order(case: Case) -> Case:
    order = np.argsort(case.truth, kind="stable")
    X = case.X.iloc[order] if isinstance(case.X, pd.DataFrame) else case.X[order]
    return Case(X, case.y[order], case.source, case.ids[order], case.truth[order])


def dense_alignment(case: Case, rounds: int = 40) -> np.ndarray:
    """Wasserstein-Procrustes in NumPy, from the one start that the labels give, with the whole plan in memory."""
    a, b = (normalize(PCA(64, random_state=0).fit_transform(normalize(X))) for X in (case.source.X, case.X))
    classes = np.eye(case.truth.max() + 1, dtype=np.float32)[case.source.y]
    cross = b[case.y >= 0].T @ (classes.T @ a)[case.y[case.y >= 0]]
    for sharpness in np.geomspace(5, 20, rounds, dtype=np.float32):
        left, _, right = np.linalg.svd(cross)
        plan, scale = np.exp(b @ (sharpness * left @ right) @ a.T), np.ones(len(a), np.float32)
        for _ in range(8):
            rows = 1 / (plan @ scale)
            scale = 1 / (rows @ plan)
        cross = (b.T * rows) @ (plan @ (scale[:, None] * a))
    return (plan @ (scale[:, None] * classes)).argmax(axis=1)


def speed(options: argparse.Namespace) -> Table:
    yield ["task", "dense alignment", "AutoHDA", "ratio"]
    for task in (task for task in link_tasks(options.data) if task.group == "embeddings"):
        case, cells, times = next(task.cases("1-shot", 1)), [], []
        for method in (dense_alignment, lambda case: case.fit().transduction_):
            start = time.perf_counter()
            labels = method(case)
            times.append(time.perf_counter() - start)
            cells.append(f"{times[-1]:.2f} s, {case.accuracy(labels):.0f} %")
        yield [task.name, *cells, f"{times[0] / times[1]:.1f}"]


def large(options: argparse.Namespace) -> Table:
    """Two rotations of one cloud, of which a tenth of the rows are paired. The peak includes the input and Python."""
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(40, 16)).astype(np.float32)
    yield ["rows in each domain", "seconds", "peak GiB", "accuracy"]
    for n in (10**4, 10**5, 10**6):
        lumps = rng.integers(40, size=2 * n)
        objects = centers[lumps] + 0.7 * rng.standard_normal((2 * n, 16), np.float32)
        lent = np.arange(n - n // 10, 2 * n - n // 10)
        X, A = (
            rows @ np.linalg.qr(rng.normal(size=(width, 16)))[0].T.astype(np.float32)
            for rows, width in ((objects[:n], 64), (objects[lent], 96))
        )
        y = np.where(np.arange(n) < 30, lumps[:n] % 10, -1)
        start = time.perf_counter()
        model = AutoHDA().fit(
            X, y, source=Source(A, np.where(lent < n, -1, lumps[lent] % 10), ids=lent), ids=np.arange(n)
        )
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        yield [f"{n:,}", f"{seconds:.1f}", f"{peak:.1f}", f"{100 * np.mean(model.transduction_ == lumps[:n] % 10):.1f}"]


def main() -> None:
    studies = {each.__name__: each for each in (accuracy, coincidences, speed, large)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=2, help="splits of each task")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=SETTINGS)
    if parser.parse_known_args()[0].study != "large":
        add_data_option(parser)
    options = parser.parse_args()
    print_table(studies[options.study](options))


if __name__ == "__main__":
    main()

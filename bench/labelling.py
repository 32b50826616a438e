"""Measure the labelling loop.

python -m bench.labelling suggest --data DIR   three batches of C rows (the targets: 7 over random, 1.5 over central)
python -m bench.labelling saving --data DIR    the labels that match 10 random ones per class (the target is a third)
python -m bench.labelling trust --data DIR     the estimate of accuracy (85 % held, 8 points off), and novelty (0.78)
python -m bench.labelling speed --data DIR     suggestions, and refits (the target is 3 times as fast)
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler, normalize

from bench.data import add_data_option
from bench.link_tasks import Case, LinkTask, groups, link_tasks, print_table
from sshda import AutoHDA, suggest
from sshda.datasets import make_task
from sshda.tables.fitting import encode_table

Table = Iterator[list[str]]


def batch_size(case: Case) -> int:
    return max(4, int(case.truth.max()) + 1)


def labelled(case: Case, rows: np.ndarray) -> Case:
    return replace(case, y=np.where(np.isin(np.arange(len(case.y)), rows), case.truth, -1))


def score(case: Case, rows: np.ndarray, source=None) -> float:
    case = labelled(case, rows)
    if len(set(case.truth[rows])) < 2:
        return case.accuracy(case.truth[rows[0]])
    return case.accuracy(case.fit(source=source).transduction_)


def suggested(case: Case, batches: int, source=None) -> Iterator[np.ndarray]:
    rows = np.empty(0, int)
    for _ in range(batches):
        rows = np.r_[rows, suggest(case.X, labelled(case, rows).y, batch_size(case), source, case.ids)]
        yield rows


def central(case: Case, count: int) -> np.ndarray:
    """The rows nearest to k-means centres, among the directions of the leading principal components."""
    X = (
        normalize(case.X)
        if isinstance(case.X, np.ndarray)
        else StandardScaler().fit_transform(encode_table(case.X, "X").X)
    )
    Z = normalize(PCA(min(48, *X.shape), random_state=0).fit_transform(X))
    return KMeans(count, n_init=1, random_state=0).fit(Z).transform(Z).argmin(axis=0)


def by_group(options: argparse.Namespace, setting: str, titles: list[str], measure: Callable, digits: int = 1) -> Table:
    def mean(tasks: list[LinkTask]) -> np.ndarray:
        return np.nanmean([measure(case) for task in tasks for case in task.cases(setting, options.seeds)], axis=0)

    yield ["tasks", *titles]
    found = groups(link_tasks(options.data))
    means = []
    for name, tasks in found.items():
        means.append(mean(tasks))
        yield [f"{name} ({len(tasks)})", *(f"{each:.{digits}f}" for each in means[-1])]
    yield ["all", *(f"{each:.{digits}f}" for each in np.average(means, axis=0, weights=[*map(len, found.values())]))]


def choice(options: argparse.Namespace) -> Table:
    def measure(case: Case) -> list[float]:
        count = 3 * batch_size(case)  # the rows are in random order
        own, linked = ([*suggested(case, 3, source)][-1] for source in (None, case.source))
        return [
            score(case, np.arange(count)),
            score(case, central(case, count)),
            score(case, own),
            score(case, linked, case.source),
        ]

    return by_group(options, "1-shot", ["random", "central", "suggested", "suggested, with the source"], measure)


def saving(options: argparse.Namespace) -> Table:
    def measure(case: Case) -> list[float]:
        random = np.arange(min(10 * (case.truth.max() + 1), len(case.y) // 2))
        goal = score(case, random)
        for rows in suggested(case, len(random) // batch_size(case)):
            if score(case, rows) >= goal:
                break
        return [len(rows) / len(random)]

    return by_group(options, "1-shot", ["share of the labels"], measure, 2)


def trust(options: argparse.Namespace) -> Table:
    def measure(case: Case) -> list[float]:
        figures = []
        for model in (case.fit(source=None), case.fit()):
            mean, low, high = 100 * np.array(model.estimated_accuracy_)
            accuracy = case.accuracy(model.transduction_)
            figures += [100 * (low <= accuracy <= high), abs(mean - accuracy), high - low]
        is_novel, areas = case.truth % 5 == 1, [np.nan, np.nan]
        if case.truth.max() > 1:
            y = np.where(is_novel, -1, case.y)
            model = case.fit(y=y, source=None)
            signs = model.novelty(case.X), -model.label_distributions_.max(axis=1)
            areas = [100 * roc_auc_score(is_novel[y < 0], each[y < 0]) for each in signs]
        return figures + areas

    titles = [f"{figure}{side}" for side in ("", ", with the source") for figure in ("held", "error", "width")]
    return by_group(options, "3-shot", [*titles, "AUROC of novelty", "AUROC of doubt"], measure)


def speed(options: argparse.Namespace) -> Table:
    def seconds(call: Callable, *arguments, **keywords) -> str:
        start = time.perf_counter()
        call(*arguments, **keywords)
        return f"{time.perf_counter() - start:.2f}"

    yield ["rows of 384 features", "first batch", "later batch", "first fit", "refit"]
    for n in (2000, 10_000, 10**6):
        X, y, _, truth = make_task(n, 100, 384, 10)
        model, more = AutoHDA(), np.where(np.arange(n) < 10, truth, y)
        batches = [seconds(suggest, X, labels, 10) for labels in (None, y)]
        yield [f"{n:,}", *batches, *(seconds(model.fit, X, labels, source=None) for labels in (y, more))]


def main() -> None:
    studies = {"suggest": choice, "saving": saving, "trust": trust, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=2, help="splits of each task")
    add_data_option(parser)
    options = parser.parse_args()
    print_table(studies[options.study](options))


if __name__ == "__main__":
    main()

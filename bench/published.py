"""Compare methods with their authors' programs and with published accuracies.

    python -m bench.published peers --data DIR          agreement and CPU time, against the authors' own programs
    python -m bench.published wang-breckon              their ten Office-Caltech splits, SURF to DeCAF6
    python -m bench.published li                        Li et al.'s Office-31 split

`--methods` takes any method's name. "shfa+counts" is SHFA as its authors ran it: with their settings, and told the true
class counts of the unlabelled rows. Nothing else here gives `fit` anything of the hidden labels.
"""

import argparse
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from bench.data import add_data_option
from bench.shortcuts import AUTHORS
from bench.tasks import Split, accuracy, read_domain
from sshda import Source
from sshda.methods import METHODS, make_method

COUNTED = "shfa+counts"

# The least share of equal predictions, in percent, and the least factor of CPU time.
PEER_TARGETS = {"hfa": (98, 100), COUNTED: (None, 20), "cdls": (95, 10), "cdspp": (97, 100)}

# Wang and Breckon (2022), Table 3.
PAIRS = [("amazon", "webcam"), ("amazon", "dslr"), ("caltech", "webcam"), ("caltech", "dslr")]
WANG_BRECKON = {
    "svmt": (88.4, 92.3, 88.4, 92.3),
    "hfa": (90.5, 91.5, 90.7, 91.6),
    "dama": (86.5, 88.8, 88.2, 91.0),
    "shfa": (90.0, 94.3, 90.0, 93.0),
    "cdls": (91.0, 92.0, 91.1, 93.0),
    "ssan": (93.1, 93.1, 94.2, 95.8),
    "stn": (93.9, 95.0, 92.8, 94.4),
    "cdspp": (94.6, 95.7, 94.1, 95.6),
}

# Stated with Li et al.'s program, for the split that comes with it.
LI = {"hfa": 56.8, "shfa": 57.3}

load = cache(read_domain)


def make_split(source: Path, target: Path, source_rows, labeled, unlabeled=None) -> Split:
    """The labelled rows come first. By default, all other rows are unlabelled."""
    (Xs, ys), (X, truth) = (load(path.with_suffix(".npz")) for path in (source, target))
    rows = np.r_[labeled, np.delete(np.arange(len(X)), labeled) if unlabeled is None else unlabeled]
    y = np.where(np.arange(len(rows)) < len(labeled), truth[rows], -1)
    return Split(X[rows], y, Source(Xs[source_rows], ys[source_rows]), truth[rows])


def label(method: str, split: Split, n_jobs: int | None) -> np.ndarray:
    told = {"class_prior": np.bincount(split.truth[split.y == -1]), **AUTHORS["shfa"]} if method == COUNTED else {}
    model = make_method(plain(method), n_jobs=n_jobs, **told)
    return model.fit(split.X, split.y, source=split.source).transduction_


def plain(method: str) -> str:
    return method.partition("+")[0]


def peers(data: Path, methods: list[str], options: argparse.Namespace) -> Iterator[list[str]]:
    """Each fit runs on one thread, as the authors' programs did. Its CPU time is the least of `--repeats`."""
    yield ["method", "run", "same %", "target", "accuracy", "theirs", "CPU s", "theirs", "factor", "target"]
    for method in methods:
        for path in sorted((data / "peer_runs").glob("*.npz")):
            with np.load(path) as file:
                run = dict(file)
            domains = (data / "office_caltech10" / name for name in path.stem.split("__")[:2])
            split = make_split(*domains, run["source_idx"], run["labelled_idx"], run["unlabelled_idx"])
            seconds = np.inf
            for _ in range(options.repeats):
                start = time.process_time()
                labels = label(method, split, n_jobs=1)
                seconds = min(seconds, time.process_time() - start)
            known = split.y[split.y != -1]
            theirs, their_seconds = np.r_[known, run[f"{plain(method)}_pred"]], run[f"{plain(method)}_cpu_seconds"]
            least_same, least_factor = PEER_TARGETS.get(method, (None, None))
            yield [
                *(method, path.stem, f"{100 * np.mean((labels == theirs)[len(known) :]):.1f}", str(least_same or "")),
                *(f"{accuracy(each, split):.1f}" for each in (labels, theirs)),
                *(f"{seconds:.3f}", f"{their_seconds:.2f}", f"{their_seconds / seconds:.0f}", str(least_factor or "")),
            ]


def wang_breckon(data: Path, methods: list[str], options: argparse.Namespace) -> Iterator[list[str]]:
    yield ["method", *(f"{source} → {target}" for source, target in PAIRS), "mean", "published", "gap"]
    folder = data / "office_caltech10"
    with np.load(folder / "published_splits.npz") as file:
        rows = dict(file)

    def score(method: str, source: str, target: str, k: int) -> float:
        domains = folder / f"{source}_surf", folder / f"{target}_decaf6"
        split = make_split(*domains, rows[f"source_{source}_{k}"], rows[f"labelled_{target}_{k}"])
        return accuracy(label(method, split, options.n_jobs), split)

    for method in methods:
        scores = [np.mean([score(method, *pair, k) for k in range(options.splits)]) for pair in PAIRS]
        published = WANG_BRECKON.get(plain(method)) if options.splits == 10 else None
        yield [method, *(f"{each:.1f}" for each in scores), *beside(np.mean(scores), published and np.mean(published))]


def li(data: Path, methods: list[str], options: argparse.Namespace) -> Iterator[list[str]]:
    yield ["method", "accuracy", "published", "gap"]
    file = loadmat(data / "files" / "shfa_rand_indices.mat")
    rows = (file[f"{name}_index"].ravel() - 1 for name in ("source", "target_training", "target_test"))
    split = make_split(data / "office31" / "amazon_surf800", data / "office31" / "dslr_surf600", *rows)
    for method in methods:
        yield [method, *beside(accuracy(label(method, split, options.n_jobs), split), LI.get(plain(method)))]


def beside(ours: float, published: float | None) -> list[str]:
    return [f"{ours:.1f}", *([f"{published:.1f}", f"{ours - published:+.1f}"] if published else ["", ""])]


def main() -> None:
    studies = {
        "peers": (peers, list(PEER_TARGETS)),
        "wang-breckon": (wang_breckon, [*WANG_BRECKON, COUNTED]),
        "li": (li, [*LI, COUNTED]),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    add_data_option(parser)
    parser.add_argument("--methods", nargs="+", type=str.lower, choices=[*METHODS, COUNTED], metavar="NAME")
    parser.add_argument("--splits", type=int, default=10, choices=range(1, 11), help="of Wang and Breckon's ten")
    parser.add_argument("--repeats", type=int, default=3, help="fits to time for each of the peers' runs")
    parser.add_argument("--n-jobs", type=int)
    options = parser.parse_args()
    study, methods = studies[options.study]
    if study is peers and not (options.data / "peer_runs").is_dir():
        parser.error("peers needs --data DIR with the authors' runs in peer_runs, which are not public")
    if study is peers and (unrecorded := set(map(plain, options.methods or [])) - set(map(plain, PEER_TARGETS))):
        parser.error(f"there is no authors' run to compare with for {', '.join(sorted(unrecorded))}")

    for number, cells in enumerate(study(options.data, options.methods or methods, options)):
        print("|", " | ".join(cells), "|", flush=True)
        if number == 0:
            print("|---" * len(cells) + "|")


if __name__ == "__main__":
    main()

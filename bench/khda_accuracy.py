"""KHDA's accuracy, calibration and ablations on the real tasks, and how its accuracy changes as rows are added.

python -m bench.khda_accuracy [accuracy ablations nystrom growth]
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from bench.data import add_data_option
from bench.tasks import SHOTS, Split, accuracy, calibration_error, read_domain, real_tasks
from sshda import KHDA, Source

ABLATIONS = {
    "KHDA": {},
    "without alignment": {"alignment": False},
    "without the graph": {"n_neighbors": 0},
    "ρ = 0": {"rho": 0},
    "σ = 0": {"sigma": 0},
    "unscaled Laplacian": {"laplacian": "unscaled"},
    "without h": {"classifiers": ["h_star", "h_tilde"]},
    "without h*": {"classifiers": ["h", "h_tilde"]},
    "without h~": {"classifiers": ["h", "h_star"]},
}


def fit(split: Split, **parameters: object) -> KHDA:
    return KHDA(**parameters).fit(split.X, split.y, source=split.source)


def hidden_calibration(model: KHDA, split: Split) -> float:
    hidden = split.y == -1
    return calibration_error(model.predict_proba(split.X[hidden]), split.truth[hidden])


def accuracy_and_calibration(data: Path) -> None:
    print("| setting | accuracy | calibration error | worst task |\n|---|---|---|---|")
    for setting in SHOTS:
        scores, errors = [], []
        for task in real_tasks(data):
            fits = [(fit(split), split) for split in task.splits(setting, 5)]
            scores += [accuracy(model.transduction_, split) for model, split in fits]
            errors.append(np.mean([hidden_calibration(model, split) for model, split in fits]))
        print(f"| {setting} | {np.mean(scores):.1f} | {np.mean(errors):.2f} | {max(errors):.2f} |")


def ablations(data: Path) -> None:
    splits = [split for task in real_tasks(data) for split in task.splits("3-shot", 5)]
    for name, parameters in ABLATIONS.items():
        print(f"| {name} | {np.mean([accuracy(fit(s, **parameters).transduction_, s) for s in splits]):.1f} |")
    for name in ("h", "h_star", "h_tilde"):
        print(f"| {name} alone | {np.mean([accuracy(fit(s).classifier_labels_[name], s) for s in splits]):.1f} |")


def mnist(data: Path, rows: int, seed: int) -> Split:
    """Pen strokes to MNIST with three labels a class. Rows past the 10,000th are copies moved by up to a pixel."""
    rng = np.random.default_rng(seed)
    (X, truth), (Xs, ys) = (read_domain(data / "digits" / name) for name in ("mnist_test.npz", "pendigits.npz"))
    order = rng.permutation(len(X))
    shown = np.concatenate([order[truth[order] == digit][:3] for digit in range(10)])
    hidden = order[~np.isin(order, shown)]
    images = X[hidden].astype(np.float32).reshape(-1, 28, 28)
    moves = [(down, right) for down in (0, 1, -1) for right in (0, 1, -1)][: -(-rows // len(X))]
    moved = [np.roll(images, move, (1, 2)).reshape(-1, 784) for move in moves]
    X = normalize(np.concatenate([X[shown].astype(np.float32), *moved])[:rows])
    truth = np.r_[truth[shown], np.tile(truth[hidden], len(moves))][:rows]
    source = rng.permutation(len(ys))[:200]
    return Split(X, np.where(np.arange(len(X)) < 30, truth, -1), Source(Xs[source], ys[source]), truth)


def mnist_accuracy(data: Path, rows: int, **parameters: object) -> str:
    """Over five splits, on the original images only."""
    scores = []
    for split in (mnist(data, rows, seed) for seed in range(5)):
        scores.append(np.mean((fit(split, **parameters).transduction_ == split.truth)[30:10_000]))
    return f"{100 * np.mean(scores):.1f}"


def nystrom(data: Path) -> None:
    for solver in ("cg", "nystrom"):
        print(f"| {solver} | {mnist_accuracy(data, 10_000, solver=solver)} |", flush=True)


def growth(data: Path) -> None:
    print('| rows | default | laplacian="scaled" |\n|---|---|---|')
    for rows in (1000, 3000, 10_000, 90_000):
        print(
            f"| {rows:,} | {mnist_accuracy(data, rows)} | {mnist_accuracy(data, rows, laplacian='scaled')} |",
            flush=True,
        )


if __name__ == "__main__":
    studies = {"accuracy": accuracy_and_calibration, "ablations": ablations, "nystrom": nystrom, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(studies)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.studies or studies:
        studies[name](arguments.data)

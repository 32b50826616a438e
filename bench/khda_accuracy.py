"""KHDA's accuracy, calibration and ablations on the real tasks, and how its accuracy changes as rows are added.

python -m bench.khda_accuracy [accuracy ablations labels nystrom growth]
"""

import argparse
from math import isqrt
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

IMAGES = {"usps": 9298, "mnist_test": 10_000}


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


def more_labels(data: Path) -> None:
    """The change in accuracy on 40 % of the unlabelled rows, when labels are added from among the others."""
    print("| task | one class | half | all but one | all | at random, skewed |\n|---|---|---|---|---|---|")
    for task in real_tasks(data):
        even, skewed = (
            [
                label_gains(split, np.random.default_rng(seed), setting)
                for seed, split in enumerate(task.splits(setting, 5))
            ]
            for setting in ("3-shot", "skewed")
        )
        print(
            f"| {task.name} |", " | ".join(f"{gain:+.1f}" for gain in np.c_[even, skewed].mean(axis=0)), "|", flush=True
        )


def label_gains(split: Split, rng: np.random.Generator, setting: str) -> np.ndarray:
    n, C = len(split.y), split.truth.max() + 1
    offered, place = rng.random(n) < 0.6, rng.permutation(C)[split.truth]
    choices = [rng.random(n) < 0.25] if setting == "skewed" else [place < count for count in (1, C // 2, C - 1, C)]
    fits = (fit(split._replace(y=np.where(offered & chosen, split.truth, split.y))) for chosen in [False, *choices])
    before, *after = (np.mean((each.transduction_ == split.truth)[~offered & (split.y == -1)]) for each in fits)
    return 100 * (np.array(after) - before)


def digits(data: Path, name: str, rows: int, seed: int) -> Split:
    """Pen strokes to images with three labels a class. Rows beyond the file's are copies moved by up to a pixel."""
    rng = np.random.default_rng(seed)
    (X, truth), (Xs, ys) = (read_domain(data / "digits" / f"{each}.npz") for each in (name, "pendigits"))
    order = rng.permutation(len(X))
    shown = np.concatenate([order[truth[order] == digit][:3] for digit in range(10)])
    hidden = order[~np.isin(order, shown)]
    images = X[hidden].astype(np.float32).reshape(len(hidden), isqrt(X.shape[1]), -1)
    moves = [(down, right) for down in (0, 1, -1) for right in (0, 1, -1)][: -(-rows // len(X))]
    moved = [np.roll(images, move, (1, 2)).reshape(-1, X.shape[1]) for move in moves]
    X = normalize(np.concatenate([X[shown].astype(np.float32), *moved])[:rows])
    truth = np.r_[truth[shown], np.tile(truth[hidden], len(moves))][:rows]
    source = rng.permutation(len(ys))[:200]
    return Split(X, np.where(np.arange(len(X)) < 30, truth, -1), Source(Xs[source], ys[source]), truth)


def digit_accuracy(data: Path, rows: int, name: str = "mnist_test", **parameters: object) -> str:
    """Over five splits, on the original images only."""
    scores = []
    for split in (digits(data, name, rows, seed) for seed in range(5)):
        scores.append(np.mean((fit(split, **parameters).transduction_ == split.truth)[30:10_000]))
    return f"{100 * np.mean(scores):.1f}"


def nystrom(data: Path) -> None:
    for solver in ("cg", "nystrom"):
        scores = (digit_accuracy(data, rows, name, solver=solver) for name, rows in IMAGES.items())
        print(f"| {solver} |", " | ".join(scores), "|", flush=True)


def growth(data: Path) -> None:
    print('| rows | default | laplacian="scaled" |\n|---|---|---|')
    for rows in (1000, 3000, 10_000, 90_000):
        print(
            f"| {rows:,} | {digit_accuracy(data, rows)} | {digit_accuracy(data, rows, laplacian='scaled')} |",
            flush=True,
        )


if __name__ == "__main__":
    studies = {
        "accuracy": accuracy_and_calibration,
        "ablations": ablations,
        "labels": more_labels,
        "nystrom": nystrom,
        "growth": growth,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(studies)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.studies or studies:
        studies[name](arguments.data)

"""How often the 95 % intervals of `compare` hold the truth.

    python -m bench.compare_coverage [--methods khda svmt] [--runs 150] [--trials 10]

Each run draws a new target of 150 rows from one population, and compares two methods on it with the same source, at
three labels per class. The truth is the mean over all runs. The usual interval, from the spread of the trials alone, is
shown in brackets.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import t

from sshda import Source, compare
from sshda.datasets import load_digit_views
from sshda.study import Estimate

TRUTH = np.arange(150) % 10


def populations(rng: np.random.Generator) -> Iterator[tuple[str, Callable[[], np.ndarray], Source]]:
    centers = 0.8 * rng.normal(size=(10, 20))

    def clusters() -> np.ndarray:
        return centers[TRUTH] + rng.normal(size=(len(TRUTH), 20))

    yield "Gaussian clusters", clusters, Source(clusters()[:100, :12], TRUTH[:100])
    X, _, source, truth = load_digit_views()

    def digits() -> np.ndarray:
        rows = [rng.choice(np.flatnonzero(truth == digit), 15, replace=False) for digit in range(10)]
        return X[np.transpose(rows).ravel()]

    yield "digits", digits, Source(source.X[:100], source.y[:100])


def coverage(found: list[Estimate]) -> str:
    mean = np.mean([each.mean for each in found])
    ours = np.mean([each.low <= mean <= each.high for each in found])
    usual = np.mean([abs(each.mean - mean) <= t.ppf(0.975, each.trials - 1) * each.trial_error for each in found])
    return f"{100 * ours:.0f} ({100 * usual:.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs=2, default=["khda", "svmt"])
    parser.add_argument("--runs", type=int, default=150)
    parser.add_argument("--trials", type=int, default=10)
    args = parser.parse_args()

    print("| population | labelled, of 15 per class | accuracy, % | difference, % |\n|---|---|---|---|")
    for name, draw, source in populations(np.random.default_rng(1)):
        for labels in (15, 5):
            y = np.where(np.arange(len(TRUTH)) < 10 * labels, TRUTH, -1)
            options = {"source": source, "methods": args.methods, "shots": 3, "trials": args.trials}
            results = [compare(draw(), y, **options, random_state=seed) for seed in range(args.runs)]
            accuracy = coverage([each.accuracy(args.methods[0]) for each in results])
            difference = coverage([each.difference(*args.methods) for each in results])
            print(f"| {name} | {labels} | {accuracy} | {difference} |", flush=True)


if __name__ == "__main__":
    main()

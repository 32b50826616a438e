"""How often `transfer_report` calls a source helpful, where the truth is known.

    python -m bench.report_errors [--method autohda] [--runs 40] [--trials 20] [--classes 8] [--named] [--data public]

Each run draws new data. Its classes lie on a plane, so that how they resemble each other is worth knowing. A related
source shares that plane, and an unrelated one has its own. With --data the runs go through the real tasks instead, and
a source is made unrelated by giving its classes random names. With --named the domains are tables whose columns have
the same names, whether or not they are related.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from bench.data import add_data_option
from bench.tasks import real_tasks
from sshda import Frame, Source, transfer_report

Run = tuple[np.ndarray, np.ndarray, Source]


def planar(seed: int, related: bool, classes: int = 8, rows: int = 30, width: int = 40) -> Run:
    rng = np.random.default_rng(seed)
    centers = 2 * rng.normal(size=(2, classes, 2))
    y, y_source = np.repeat(np.arange(classes), rows), np.repeat(np.arange(classes), 10)
    X = np.pad(centers[0, y], [(0, 0), (0, width - 2)]) + rng.normal(size=(len(y), width))
    X_source = np.pad(centers[int(not related), y_source], [(0, 0), (0, 8)]) + 0.3 * rng.normal(
        size=(len(y_source), 10)
    )
    return X, y, Source(X_source, y_source)


def named(run: Run) -> Run:
    X, y, source = run
    X, X_source = (Frame(rows, [f"f{column}" for column in range(rows.shape[1])]) for rows in (X, source.X))
    return X, y, Source(X_source, source.y)


def real(data: Path, related: bool, runs: int) -> Iterator[Run]:
    for seed, task in enumerate(islice(cycle(real_tasks(data)), runs)):
        *_, (X, _, source, truth) = task.splits("1-shot", seed + 1, raw=True)
        classes, codes = np.unique(source.y, return_inverse=True)
        yield X, truth, source if related else Source(source.X, np.random.default_rng(seed).permutation(classes)[codes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--method", default="autohda")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--shots", type=int, default=1)
    parser.add_argument("--classes", type=int, default=8)
    parser.add_argument("--named", action="store_true")
    parser.add_argument("--labels", type=int, help="labelled target rows per class (default: all)")
    parser.add_argument("--sources", nargs="+", choices=["unrelated", "related"], default=["unrelated", "related"])
    add_data_option(parser, default=None)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()

    print("| source | runs | helped, % (95 % interval) | mean gain | verdicts |\n|---|---|---|---|---|")
    for kind in args.sources:
        related, verdicts, gains = kind == "related", Counter(), []
        runs = (
            real(args.data, related, args.runs)
            if args.data
            else (planar(s, related, args.classes) for s in range(args.runs))
        )
        for seed, (X, y, source) in enumerate(map(named, runs) if args.named else runs):
            if args.labels:
                y = np.where([np.sum(y[:row] == label) < args.labels for row, label in enumerate(y)], y, -1)
            options = {"shots": args.shots, "trials": args.trials, "n_jobs": args.jobs, "random_state": seed}
            report = transfer_report(X, y, source=source, method=args.method, **options)
            verdicts[report.verdict] += 1
            gains.append(report.gain.mean)
        helped = binomtest(verdicts["helped"], args.runs)
        low, high = helped.proportion_ci()
        rate = f"{100 * helped.statistic:.0f} ({100 * low:.0f} to {100 * high:.0f})"
        counts = "; ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common())
        print(f"| {kind} | {args.runs} | {rate} | {np.mean(gains):+.1f} | {counts} |", flush=True)


if __name__ == "__main__":
    main()

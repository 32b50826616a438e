"""`sshda demo`."""

from argparse import Namespace
from time import perf_counter
from typing import Any

import numpy as np

from sshda.cli.messages import shows_progress
from sshda.datasets import load_digit_views
from sshda.methods import make_method
from sshda.runtime.progress import progress

_SHOTS = 1
_SPLITS = 5
_FITS = [("svmt", False), ("nn1", False), ("khda", False), ("khda", True), ("autohda", False), ("autohda", True)]
"""Each method, and whether it sees the source."""


def demo(arguments: Namespace) -> None:
    splits = [load_digit_views(shots=_SHOTS, random_state=seed) for seed in range(_SPLITS)]
    X, y, source, _ = splits[0]
    (rows, features), (source_rows, pixels) = X.shape, source.X.shape
    print(f"Source: {source_rows} handwritten digits as {pixels} pixels, all labelled.")
    print(f"Target: {rows} other digits as {features} other features, with {_SHOTS} label for each class.")
    print(f"Accuracy on the unlabelled rows: mean ± standard error over {_SPLITS} splits.\n", flush=True)

    results = {
        (name, with_source): np.array([_run(name, with_source, split, arguments.jobs) for split in splits])
        for name, with_source in progress(_FITS, shows_progress(arguments), "Fitting")
    }
    print(f"{'method':<9}{'fitted on':<19}{'accuracy (%)':>12}{'seconds':>10}")
    for (name, with_source), runs in results.items():
        data = "source and target" if with_source else "target only"
        print(f"{_title(name):<9}{data:<19}{_mean(runs[:, 0]):>12}{np.median(runs[:, 1]):>10.3f}")
    print("\nSVMt and NN1 see the labelled rows; KHDA and AutoHDA also learn from the unlabelled ones.")
    for name in (name for name, with_source in _FITS if with_source):
        gain = results[name, True][:, 0] - results[name, False][:, 0]
        print(f"The source itself changes {_title(name)}'s accuracy by {_mean(gain, '+')} points.")
    print("\nWhat AutoHDA found in the first split:")
    for link in make_method("autohda", n_jobs=arguments.jobs).fit(X, y, source=source).links_[0]:
        print(f"  {link}")
    print("\nOn your own files: sshda fit --help. Does your source help? sshda report --help.")


def _run(name: str, with_source: bool, split: Any, n_jobs: int | None) -> tuple[float, float]:
    """Percent correct, and seconds."""
    model = make_method(name, n_jobs=n_jobs)
    start = perf_counter()
    model.fit(split.X, split.y, source=split.source if with_source else None)
    seconds = perf_counter() - start
    return 100 * np.mean((model.transduction_ == split.truth)[split.y == -1]), seconds


def _title(name: str) -> str:
    return type(make_method(name)).__name__


def _mean(values: Any, sign: str = "") -> str:
    return f"{values.mean():{sign}.1f} ± {values.std(ddof=1) / np.sqrt(len(values)):.1f}"

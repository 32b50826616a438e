"""The accuracy and time of every method on the real tasks, and what its source is worth.

    python -m bench.methods

Every method runs with its defaults on the same splits, once with the real source and once with a control in its
place: "noise" puts the source's labels on random clusters, and "shuffled" gives its classes the wrong names. The gain
is the mean lead of the real source over the control, with a standard error that takes the tasks as the sample.

Each fit is saved under `--cache` as it ends, so that a stopped run resumes and a longer one reuses a shorter. After a
change to a method's code, or on another machine, pass `--fresh`.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.base import clone

from bench.data import add_data_option
from bench.tasks import SHOTS, Split, Task, accuracy, real_tasks, synthetic
from sshda import Source
from sshda.methods import METHODS, make_method
from sshda.runtime.output import atomic_write
from sshda.runtime.progress import progress
from sshda.runtime.threads import thread_count
from sshda.study.controls import Noise, renamings

REAL, CONTROLS = "real", ("noise", "shuffled")


def with_source(kind: str, split: Split, seed: int) -> Source:
    if kind == REAL:
        return split.source
    n_classes = split.truth.max() + 1
    rng = np.random.default_rng(seed)
    control = Noise((seed,)) if kind == "noise" else renamings(np.arange(n_classes), n_classes, 1, rng)[0]
    return control([split.source], n_classes)[0]


def measure(method: str, tasks: list[Task], options: argparse.Namespace) -> np.ndarray:
    """Accuracy and seconds, of shape (2, sources, tasks, seeds), from the cache wherever it has them."""
    model, path = make_method(method, n_jobs=options.n_jobs), options.cache / f"{method}.json"
    saved = json.loads(path.read_text()) if path.exists() and not options.fresh else {}
    parameters = model.get_params() | {"n_jobs": thread_count(options.n_jobs)}
    fits = saved.setdefault(f"{options.setting} {sorted(parameters.items())}", {})
    results = np.empty((2, 1 + len(options.controls), len(tasks), options.seeds))
    small = synthetic(3, 5, 3, 5, 8, 8)
    model.fit(small.X, small.y, source=small.source)  # imports and first calls are not timed

    for position, task in enumerate(progress(tasks, options.verbose, method)):
        for seed, split in enumerate(task.splits(options.setting, options.seeds)):
            for arm, kind in enumerate([REAL, *options.controls]):
                if (key := f"{task.name} {seed} {kind}") not in fits:
                    source, start = with_source(kind, split, seed), time.process_time()
                    labels = clone(model).fit(split.X, split.y, source=source).transduction_
                    seconds = time.process_time() - start
                    fits[key] = accuracy(labels, split), seconds
                    with atomic_write(path) as file:
                        json.dump(saved, file, indent=1)
                results[:, arm, position, seed] = fits[key]
    return results


def table(tasks: list[Task], options: argparse.Namespace) -> Iterator[list[str]]:
    gains = [f"gain over {control}" for control in options.controls]
    header = [options.setting, *(task.name for task in tasks), "mean", *gains, "CPU seconds"]
    yield header
    yield ["---"] * len(header)
    for method in options.methods:
        (real, *controls), (seconds, *_) = measure(method, tasks, options).mean(axis=-1)
        cells = [*(f"{score:.1f}" for score in real), f"**{real.mean():.1f}**"]
        yield [METHODS[method][1], *cells, *(gain(real - control) for control in controls), f"{seconds.mean():.3g}"]


def gain(leads: np.ndarray) -> str:
    error = f" ± {leads.std(ddof=1) / np.sqrt(len(leads)):.1f}" if len(leads) > 1 else ""
    return f"{leads.mean():+.1f}{error}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--methods", nargs="+", type=str.lower, choices=METHODS, default=list(METHODS), metavar="NAME")
    parser.add_argument("--tasks", nargs="+", metavar="NAME", help="from tasks.csv; by default, all")
    parser.add_argument("--setting", choices=SHOTS, default="3-shot")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--controls", nargs="*", choices=CONTROLS, default=["noise"], help="name none to skip them")
    parser.add_argument("--cache", type=Path, default=Path(".benchmarks/methods"))
    parser.add_argument("--fresh", action="store_true", help="discard the cached fits of the chosen methods")
    parser.add_argument("--n-jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    tasks = {task.name: task for task in real_tasks(options.data)}
    if unknown := set(options.tasks or []) - set(tasks):
        parser.error(f"no task is named {min(unknown)}; choose from {', '.join(tasks)}")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")

    options.cache.mkdir(parents=True, exist_ok=True)
    for cells in table([tasks[name] for name in options.tasks or tasks], options):
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

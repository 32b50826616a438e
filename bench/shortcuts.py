"""What the defaults of SHFA, STN and SSAN save, beside their authors' settings, from amazon SURF to webcam DeCAF6.

    python -m bench.shortcuts [--methods shfa stn ssan] [--seeds 3]

Each fit runs on one thread. The targets are 3, 4 and 10 times the speed, within a point of accuracy.
"""

import argparse
import time

import numpy as np

from bench.data import add_data_option
from bench.tasks import Split, accuracy, real_tasks, synthetic
from sshda.methods import make_method

AUTHORS = {
    "shfa": {"max_iter": 50, "max_weighings": 100},
    "stn": {"row_span": False},
    "ssan": {"row_span": False, "steady": False, "max_iter": 3000},
}


def measure(method: str, split: Split, **parameters: object) -> tuple[float, float]:
    start = time.process_time()
    model = make_method(method, n_jobs=1, **parameters).fit(split.X, split.y, source=split.source)
    return time.process_time() - start, accuracy(model.transduction_, split)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--methods", nargs="+", choices=AUTHORS, default=list(AUTHORS))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    (task,) = (task for task in real_tasks(options.data) if task.name == "surf>decaf")
    splits = list(task.splits("3-shot", options.seeds))
    print("| method | authors' CPU s | accuracy | default's CPU s | accuracy | ratio |\n" + "|---" * 6 + "|")
    for method in options.methods:
        measure(method, synthetic(2, 4, 2, 4, 8, 8), max_iter=1)  # imports and first calls are not timed
        slow, fast = (np.mean([measure(method, s, **each) for s in splits], axis=0) for each in (AUTHORS[method], {}))
        print(f"| {method} |", *(f"{figure:.1f} |" for figure in (*slow, *fast, slow[0] / fast[0])), flush=True)


if __name__ == "__main__":
    main()

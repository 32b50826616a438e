"""The time that `compare` adds to that of its fits. The target is under 10 %.

    python -m bench.compare_overhead [--size office] [--methods khda svmt] [--repeats 3]

The wall time of a whole call, with its printed tables, is set against the sum of its own fits' times.
"""

import argparse
import tempfile
from time import perf_counter
from typing import Any

from bench.tasks import SIZES, synthetic
from sshda import compare

SMALL = {"small": (10, 20, 3, 37, 128, 128)}


def overhead(**arguments: Any) -> tuple[float, float]:
    """The mean seconds of a fit, and the percent added to them."""
    start = perf_counter()
    result = compare(**arguments)
    str(result)
    wall = perf_counter() - start
    if result.failures:
        raise RuntimeError(result.failures[0])
    means = [cell.numbers["mean"] for row in result.times().cells for cell in row]
    return sum(means) / len(means), 100 * (wall / (result.trials * sum(means)) - 1)


def main() -> None:
    sizes = SMALL | SIZES
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", nargs="+", choices=sizes, default=["small", "office"])
    parser.add_argument("--methods", nargs="+", default=["khda", "svmt"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    print("| size | study | ms per fit | added, % (median) |\n|---|---|---|---|")
    for size in args.size:
        X, _, source, truth = synthetic(*sizes[size])
        plain = {"X": X, "y": truth, "source": source, "methods": args.methods}
        compare(**plain, trials=1, shots=1)  # imports
        studies = {"plain": {}, "with a checkpoint": {}, "on subsets of rows": {"source_rows": 15, "test_rows": 20}}
        for name, options in studies.items():
            runs = []
            for _ in range(args.repeats):
                with tempfile.TemporaryDirectory() as folder:
                    runs.append(overhead(**plain, **options, checkpoint=folder if "checkpoint" in name else None))
            seconds, added = sorted(runs, key=lambda run: run[1])[len(runs) // 2]
            print(f"| {size} | {name} | {1000 * seconds:.1f} | {added:.1f} |", flush=True)


if __name__ == "__main__":
    main()

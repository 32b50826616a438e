"""The scaling study: time and peak memory against target rows, source rows, features, classes and threads.

    python -m bench.scaling --out DIR

Each point runs in a fresh process and is recorded at once, so an interrupted study resumes. A curve ends when its next
point would probably pass --seconds. DIR gets points.jsonl, scaling.md, and a log-log plot for each sweep.
"""

import argparse
import json
import math
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import sshda
from bench.measure import peak_memory
from bench.numpy_khda import numpy_khda
from bench.tasks import Split, accuracy, synthetic
from sshda.runtime.memory import available_memory
from sshda.runtime.threads import thread_count

CORES = thread_count(None)
BASE = {"target rows": 4000, "source rows": 1000, "features": 128, "classes": 10, "threads": CORES}
SWEEPS = {
    "target rows": [1000, 3000, 10_000, 20_000, 50_000, 100_000, 200_000, 1_000_000],
    "source rows": [1000, 10_000, 100_000],
    "features": [32, 128, 1024, 4096],
    "classes": [2, 10, 50, 200],
    "threads": [2**power for power in range(CORES.bit_length())],
}
METHODS = ["KHDA cholesky", "KHDA cg", "KHDA nystrom", "AutoHDA", "JMEA", "KHDA in NumPy", "LabelSpreading"]
QUADRATIC = {"KHDA cholesky", "KHDA cg", "KHDA in NumPy", "LabelSpreading"}


class Point(NamedTuple):
    seconds: float
    mib: float  # beyond the input
    accuracy: float


def labeler(method: str, threads: int, **parameters: object) -> Callable[[Split], np.ndarray]:
    if method == "KHDA in NumPy":
        return lambda split: numpy_khda(split.X, split.y, split.source)
    if method == "LabelSpreading":
        from sklearn.semi_supervised import LabelSpreading

        return lambda split: LabelSpreading(kernel="knn", n_neighbors=10).fit(split.X, split.y).transduction_
    name, _, solver = method.partition(" ")
    model = getattr(sshda, name)(n_jobs=threads, **parameters, **({"solver": solver} if solver else {}))
    return lambda split: model.fit(split.X, split.y, source=split.source).transduction_


def run(method: str, sizes: dict[str, int], parameters: dict[str, object]) -> tuple[Point, np.ndarray]:
    classes, width = sizes["classes"], sizes["features"]
    if method == "KHDA in NumPy" and 14 * max(sizes["target rows"], sizes["source rows"]) ** 2 > available_memory():
        raise MemoryError
    split = synthetic(classes, sizes["source rows"] // classes, 3, sizes["target rows"] // classes - 3, width, width)
    label = labeler(method, sizes["threads"], **parameters)
    with threadpool_limits(sizes["threads"]), peak_memory() as memory:
        start = time.perf_counter()
        labels = label(split)
        seconds = time.perf_counter() - start
    return Point(seconds, memory() / 2**20, accuracy(labels, split)), labels


def run_apart(method: str, sizes: dict[str, int], **parameters: object) -> tuple[Point, np.ndarray]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(run, method, BASE | sizes, parameters).result()


class Study:
    def __init__(self, folder: Path, seconds: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.log, self.seconds = folder / "points.jsonl", seconds
        self.log.touch()
        self.known = dict(json.loads(line) for line in self.log.read_text().splitlines() if line.endswith("]"))

    def point(self, method: str, sizes: dict[str, int]) -> Point | None:
        """None if it does not fit in memory."""
        key = f"{method}: {BASE | sizes}"
        if key not in self.known:
            try:
                self.known[key] = run_apart(method, sizes)[0]
            except (MemoryError, BrokenProcessPool):
                return None
            with self.log.open("a") as log:
                log.write("\n" + json.dumps([key, self.known[key]]))
            print(key, self.known[key], flush=True)
        return Point(*self.known[key])

    def curve(self, method: str, sweep: str) -> dict[int, Point]:
        points: dict[int, Point] = {}
        power = 0 if sweep == "threads" else 2 if method in QUADRATIC and sweep.endswith("rows") else 1
        for value in SWEEPS[sweep]:
            if len(points) > 1:
                last = max(points)
                if (
                    points[last].seconds * (value / last) ** max(min(power, 1.2 * exponent(points, "seconds")), 0)
                    > self.seconds
                ):
                    break
            if (point := self.point(method, {sweep: value})) is None:
                break
            points[value] = point
        return points


def exponent(points: dict[int, Point], field: str) -> float:
    """The slope on log-log axes, over the last three points."""
    values = sorted(points)[-3:]
    if len(values) < 2:
        return math.nan
    return np.polyfit(np.log(values), np.log([max(getattr(points[value], field), 1e-3) for value in values]), 1)[0]


def table(sweep: str, curves: dict[str, dict[int, Point]]) -> str:
    rows = [[sweep, *(f"{value:,}" for value in SWEEPS[sweep]), "time exponent", "memory exponent"]]
    rows.append(["---"] * len(rows[0]))
    for method, points in curves.items():
        cells = [points.get(value) for value in SWEEPS[sweep]]
        texts = [f"{cell.seconds:.3g} s, {cell.mib:,.0f} MiB, {cell.accuracy:.0f} %" if cell else "" for cell in cells]
        rows.append([method, *texts, *(f"{exponent(points, field):.1f}" for field in ("seconds", "mib"))])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(sweep: str, curves: dict[str, dict[int, Point]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 5.2), layout="constrained")
    for axes, field, unit in zip(
        figure.subplots(1, 2), ("seconds", "mib"), ("seconds to fit", "peak MiB beyond the input"), strict=True
    ):
        for method, points in curves.items():
            style = "o--" if method in METHODS[-2:] else "o-"
            values, label = (
                [getattr(point, field) for point in points.values()],
                f"{method}: {exponent(points, field):.1f}",
            )
            axes.loglog(list(points), values, style, color=f"C{METHODS.index(method)}", markersize=4, label=label)
        axes.set(xlabel=sweep, ylabel=unit)
        axes.grid(alpha=0.3)
        axes.legend(title="fitted exponent", fontsize="small", ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.14))
    figure.suptitle(", ".join(f"{value:,} {name}" for name, value in BASE.items() if name != sweep), fontsize="medium")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--sweeps", nargs="+", choices=SWEEPS, default=list(SWEEPS))
    parser.add_argument(
        "--methods", nargs="+", choices=METHODS, default=[m for m in METHODS if m != "JMEA" or find_spec("torch")]
    )
    arguments = parser.parse_args()
    study, tables = Study(arguments.out, arguments.seconds), []
    for sweep in arguments.sweeps:
        curves = {method: study.curve(method, sweep) for method in arguments.methods}
        tables.append(table(sweep, curves))
        (arguments.out / "scaling.md").write_text("\n\n".join(tables) + "\n")
        plot(sweep, curves, arguments.out / f"{sweep.replace(' ', '-')}.png")

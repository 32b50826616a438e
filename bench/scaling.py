"""sshda's own scaling study: `sshda.scaling_study` of its methods and two peers, in every size.

    python -m bench.scaling --out DIR

An interrupted study resumes. DIR gets the study's page, tables and plots.
"""

import argparse
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.semi_supervised import LabelSpreading

from bench.numpy_khda import numpy_khda
from sshda import Source, scaling_study
from sshda.methods import make_method
from sshda.runtime.memory import available_memory
from sshda.study import Point, ScalingDisplay, ScalingStudy
from sshda.study.scaling.isolation import fit_apart
from sshda.study.scaling.sizes import Synthetic
from sshda.study.variants import Variant

SWEEPS = dict.fromkeys(Synthetic(3, 0).base) | {
    "target_rows": [1000, 3000, 10_000, 20_000, 50_000, 100_000, 200_000, 1_000_000]
}
METHODS = ["KHDA cholesky", "KHDA cg", "KHDA nystrom", "AutoHDA", "JMEA", "KHDA in NumPy", "LabelSpreading"]


class NumpyKHDA(BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray, *, source: Source) -> "NumpyKHDA":
        self.transduction_ = numpy_khda(X, y, source)
        return self


def estimator(method: str, **parameters: object) -> BaseEstimator:
    if method == "KHDA in NumPy":
        return NumpyKHDA()
    if method == "LabelSpreading":
        return LabelSpreading(kernel="knn", n_neighbors=10)
    name, _, solver = method.partition(" ")
    return make_method(name, **parameters, **({"solver": solver} if solver else {}))


def run_apart(method: str, sizes: dict[str, int], **parameters: object) -> tuple[Point, np.ndarray]:
    """One point with no limit on its time, and the labels of its unlabelled rows."""
    tasks, variant = Synthetic(3, 0), Variant(estimator(method, **parameters))
    sizes = tasks.base | sizes
    return fit_apart(variant, tasks.recipe(sizes, variant), sizes["threads"], np.inf, available_memory())


def plot(study: ScalingStudy, sweep: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 5.6), layout="constrained")
    for ax, quantity in zip(figure.subplots(1, 2), ("seconds", "mib"), strict=True):
        legend = ScalingDisplay(study, quantity, sweep).plot(ax).ax_.get_legend()
        names = [text.get_text() for text in legend.get_texts()]
        ax.legend(ax.lines, names, fontsize="small", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.22))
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
    study = scaling_study(
        {method: estimator(method) for method in arguments.methods},
        sweeps={sweep: SWEEPS[sweep] for sweep in arguments.sweeps},
        seconds=arguments.seconds,
        checkpoint=arguments.out,
        verbose=True,
    )
    print(study)
    study.write(arguments.out)
    for sweep in study.sweeps:
        plot(study, sweep, arguments.out / f"{sweep.replace('_', '-')}.png")

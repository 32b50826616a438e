"""Every public path beside its best peer or its floor, on sizes that nothing was tuned to, worst first.

python -m bench.paths [functions khda predict estimators startup] [--busy]
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.spatial.distance import pdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

from bench.measure import best_seconds
from bench.numpy_khda import numpy_khda
from bench.races import Race, python, run_races
from bench.tasks import synthetic
from sshda import KHDA, Source
from sshda.methods import METHODS, make_method
from sshda.pairwise import affinity_graph, gaussian_kernel, median_bandwidth, nearest_neighbors


def rows(n: int, width: int, dtype: str) -> np.ndarray:
    return synthetic(5, 1, 1, max(n // 5 - 1, 0), 2, width, seed=1).X[:n].astype(dtype)


def text_like(n: int, width: int = 100_000, words: int = 80) -> sp.csr_array:
    rng = np.random.default_rng(0)
    columns = (width * rng.random(n * words) ** 4).astype(np.int32)
    return sp.csr_array((rng.random(n * words), (np.arange(n, dtype=np.int32).repeat(words), columns)), (n, width))


def functions() -> Iterator[Race]:
    shapes = [(100, 20, "float64"), (2500, 9, "float32"), (7000, 150, "float32"), (3000, 2100, "float64")]
    inputs = {f"{n} × {width} {dtype}": rows(n, width, dtype) for n, width, dtype in shapes}
    for label, X in (inputs | {"5000 × 100000 sparse": text_like(5000)}).items():
        kernel, Y = partial(gaussian_kernel, bandwidth=1), X[::2].copy()
        yield Race(f"gaussian_kernel(X), {label}", partial(kernel, X), "rbf_kernel", partial(rbf_kernel, X, gamma=0.5))
        yield Race(
            f"gaussian_kernel(X, Y), {label}", partial(kernel, X, Y), "rbf_kernel", partial(rbf_kernel, X, Y, gamma=0.5)
        )
        graph = partial(kneighbors_graph, X, 10, n_jobs=-1)
        yield Race(
            f"affinity_graph, {label}", partial(affinity_graph, X), "kneighbors_graph", partial(graph, metric="cosine")
        )
        yield Race(
            f"nearest_neighbors, Euclidean, {label}",
            partial(nearest_neighbors, X, metric="euclidean"),
            "kneighbors_graph",
            graph,
        )
        if isinstance(X, np.ndarray) and X.shape[1] > 1000:  # the product bounds these
            yield Race(f"gaussian_kernel(X), {label}", partial(kernel, X), "bare product", partial(np.dot, X, X.T))
            yield Race(
                f"gaussian_kernel(X, Y), {label}", partial(kernel, X, Y), "bare product", partial(np.dot, X, Y.T)
            )
            yield Race(
                f"nearest_neighbors, {label}", partial(nearest_neighbors, X), "bare product", partial(np.dot, X, X.T)
            )
        if X.shape[1] < 200:
            yield Race(
                f"median_bandwidth, {label}", partial(median_bandwidth, X), "pdist", lambda X=X: np.median(pdist(X))
            )


def khda() -> Iterator[Race]:
    for label, sizes, dtype in [
        ("100 rows", (4, 15, 3, 22, 30, 50), "float32"),
        ("100 rows, float64", (4, 15, 3, 22, 30, 50), "float64"),
        ("500 × 300", (7, 30, 2, 70, 60, 300), "float64"),
        ("2 classes, 6,000 × 12", (2, 100, 5, 2995, 30, 12), "float32"),
        ("200 classes, 2,400 × 256", (200, 5, 2, 10, 100, 256), "float32"),
        ("5,000 × 300, float64", (20, 50, 5, 245, 64, 300), "float64"),
        ("1,500 of 3,000 labelled", (10, 50, 150, 150, 64, 200), "float32"),
        ("source of 8,000, target of 300", (10, 800, 3, 27, 200, 90), "float32"),
    ]:
        X, y, source, _ = synthetic(*sizes, seed=1)
        X, source = X.astype(dtype), Source(source.X.astype(dtype), source.y)
        peer = partial(numpy_khda, X, y, source)
        yield Race(f"KHDA.fit, {label}", partial(KHDA().fit, X, y, source=source), "NumPy", peer)
        if label == "500 × 300":
            yield Race(
                f"KHDA.fit, {label}, pandas",
                partial(KHDA().fit, pd.DataFrame(X), pd.Series(y), source=source),
                "NumPy",
                peer,
            )
        if label.startswith("5,000"):
            yield Race(
                f"KHDA.fit, {label}, one thread",
                partial(KHDA(n_jobs=1).fit, X, y, source=source),
                "NumPy",
                threadpool_limits.wrap(1)(peer),
            )


def predict() -> Iterator[Race]:
    for n, width, dtype in [(300, 20, "float64"), (2000, 256, "float32"), (1000, 1500, "float64")]:
        X, y, source, truth = synthetic(10, 20, 3, n // 10 - 3, 30, width, seed=1)
        X = X.astype(dtype)
        ours, peer = KHDA().fit(X, y, source=source), KernelRidge(kernel="rbf").fit(X, np.eye(10, dtype=dtype)[truth])
        for count in (1, 100, 100_000 if width < 1000 else 20_000):
            queries = rows(count, width, dtype)
            yield Race(
                f"KHDA.predict, {count:,} rows on {n} × {width} {dtype}",
                partial(ours.predict, queries),
                "KernelRidge",
                partial(peer.predict, queries),
            )
        if width > 1000:
            product = partial(np.dot, queries, X.T)
            yield Race(
                f"KHDA.predict, {count:,} rows on {n} × {width} {dtype}",
                partial(ours.predict, queries),
                "bare product",
                product,
            )


def first_fit(name: str, task):
    """With a new estimator, since AutoHDA's refits reuse work."""
    return make_method(name).fit(task.X, task.y, source=task.source)


def estimators() -> Iterator[Race]:
    """Not a race: it prints each method's own times."""
    tiny, small, queries = (
        synthetic(4, 15, 3, 22, 30, 50),
        synthetic(10, 20, 3, 67, 300, 128),
        rows(100_000, 128, "float32"),
    )
    print("| ms | fit 100 × 50 | fit 700 × 128 | predict 1 | predict 100,000 |\n|---|---|---|---|---|")
    for name in METHODS:
        model = first_fit(name, small)
        fits = [partial(first_fit, name, task) for task in (tiny, small)]
        calls = [*fits, partial(model.predict, queries[:1]), partial(model.predict, queries)]
        print(
            f"| {type(model).__name__} |",
            " | ".join(f"{1e3 * best_seconds(call, 0.1):,.2f}" for call in calls),
            "|",
            flush=True,
        )
    yield from ()


def startup() -> Iterator[Race]:
    beyond = "import time, sklearn.base; t = time.time(); from sshda import AutoHDA, KHDA; print(time.time() - t)"
    seconds = min(float(python("-c", beyond)().stdout) for _ in range(3))
    print(f"Importing AutoHDA and KHDA takes {1e3 * seconds:.0f} ms beyond scikit-learn.")
    yield Race("import sshda", python("-c", "import sshda"), "bare Python", python("-c", "pass"))
    yield Race("sshda --help", python("-m", "sshda", "--help"), "bare Python", python("-c", "pass"))


if __name__ == "__main__":
    run_races(__doc__, [functions, khda, predict, estimators, startup])

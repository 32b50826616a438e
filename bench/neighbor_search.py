"""The approximate neighbour graph beside the libraries that could build it: seconds, and recall of the true ten.

pip install faiss-cpu usearch pynndescent
python -m bench.neighbor_search
"""

import argparse
import time
from importlib.util import find_spec

import numpy as np

from bench.data import add_data_option
from bench.khda_accuracy import mnist
from bench.tasks import synthetic
from sshda.numerics.search import CELL_SIZE, PROBES, approximate_neighbors
from sshda.pairwise import nearest_neighbors
from sshda.runtime.threads import blas_threads, thread_count

K = 10


def sshda_cells(X: np.ndarray) -> np.ndarray:
    with blas_threads(1):
        return approximate_neighbors(X, K, np.random.default_rng(0), thread_count(None))[0]


def faiss_index(X: np.ndarray, description: str, settings: str) -> np.ndarray:
    import faiss

    index = faiss.index_factory(X.shape[1], description, faiss.METRIC_INNER_PRODUCT)
    index.train(X[np.random.default_rng(0).permutation(len(X))[: len(X) // 12]])
    index.add(X)
    faiss.ParameterSpace().set_index_parameters(index, settings)
    return index.search(X, K + 1)[1]


def usearch_hnsw(X: np.ndarray) -> np.ndarray:
    from usearch.index import Index

    index = Index(ndim=X.shape[1], metric="ip", expansion_add=40, expansion_search=16)
    index.add(np.arange(len(X)), X)
    return index.search(X, K + 1).keys


def nn_descent(X: np.ndarray) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(X, n_neighbors=K + 1, n_jobs=-1).neighbor_graph[0]


CANDIDATES = {
    "sshda's cells": ("sshda", sshda_cells),
    "Faiss IVF": ("faiss", lambda X: faiss_index(X, f"IVF{len(X) // CELL_SIZE},Flat", f"nprobe={PROBES}")),
    "Faiss HNSW": ("faiss", lambda X: faiss_index(X, "HNSW16", "efSearch=16")),
    "USearch HNSW": ("usearch", usearch_hnsw),
    "PyNNDescent": ("pynndescent", nn_descent),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_data_option(parser)
    sets = {"MNIST": mnist(parser.parse_args().data, 50_000, 0).X, "synthetic": synthetic(10, 1, 3, 9997, 8, 128).X}
    for data, X in sets.items():
        sample = np.random.default_rng(0).choice(len(X), 2000, replace=False)
        true = nearest_neighbors(X, K + 1, queries=X[sample])[0][:, 1:]
        for name, (package, search) in CANDIDATES.items():
            if find_spec(package):
                search(X[:3000])  # imports and compiles
                start = time.perf_counter()
                found = search(X)
                seconds, recall = time.perf_counter() - start, (found[sample, :, None] == true[:, None]).any(1).mean()
                print(f"| {data} {X.shape} | {name} | {seconds:.1f} | {recall:.3f} |", flush=True)

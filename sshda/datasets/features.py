"""The public domains whose features are numbers in a matrix, and their published splits."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from sshda.domain import dense

Files: TypeAlias = Callable[[str], Path]
"""Gives the path of a pinned file, by its name."""
Reader: TypeAlias = Callable[[Files], tuple[Any, NDArray[Any]]]
"""Gives a domain's X and y."""

SITES = ("caltech", "amazon", "dslr", "webcam")  # in the order of Wang and Breckon's file


def _domain(X: Any, labels: Any) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    return np.ascontiguousarray(X, np.float32), np.unique(np.ravel(labels), return_inverse=True)[1]


def _matrix(file: str, features: str, labels: str, files: Files) -> tuple[Any, Any]:
    variables = loadmat(files(file))
    return _domain(variables[features], variables[labels])


def _view(file: str, labels: str, position: int, files: Files) -> tuple[Any, Any]:
    variables = loadmat(files(file))
    X, y = dense(variables["X"].flat[position]), variables[labels]
    return _domain(X if len(X) == y.size else X.T, y)


def _views(file: str, labels: str, **positions: int) -> dict[str, Reader]:
    return {f"{file}/{name}": partial(_view, file, labels, position) for name, position in positions.items()}


def _mnist(files: Files) -> tuple[Any, Any]:
    images, labels = (
        np.frombuffer(gzip.decompress(files(file).read_bytes()), np.uint8, offset=header)
        for file, header in (("mnist_images", 16), ("mnist_labels", 8))
    )
    return _domain(images.reshape(len(labels), -1), labels)


def _pen_strokes(files: Files) -> tuple[Any, Any]:
    rows = np.loadtxt(files("pendigits"), delimiter=",", skiprows=1, usecols=range(1, 18))
    return _domain(rows[:, :-1], rows[:, -1])


DOMAINS: dict[str, Reader] = {
    **{
        f"office_caltech10/{file}": partial(_matrix, file, *variables)
        for variables, names in {
            ("fts", "labels"): ("amazon_surf", "caltech_surf", "webcam_surf", "amazon_googlenet"),
            ("feas", "labels"): ("dslr_decaf6", "webcam_decaf6"),
            ("S", "S_Label"): ("amazon_decaf6_200rows",),
        }.items()
        for file in names
    },
    "office31/amazon_surf800": partial(_matrix, "office31_amazon", "features", "labels"),
    "office31/dslr_surf600": partial(_matrix, "office31_dslr", "features", "labels"),
    **_views("mfeat", "y", fac=0, fou=1, kar=2, mor=3, pix=4, zer=5),
    **_views("cub10", "gt", image_googlenet=0, text_doc2vec=1),
    **_views("reuters1200", "y", en=0, sp=4),
    **_views("wikipedia", "y", image_sift128=0, text_lda10=1),
    **_views("bbcsport", "Y", seg1=0, seg2=1),
    **_views("leaves100", "y", margin=0, texture=2),
    "digits/mnist_test": _mnist,
    "digits/pendigits": _pen_strokes,
}


def wang_breckon_splits(source: str, target: str, files: Files) -> list[tuple[Any, ...]]:
    """Their ten splits of Office-Caltech, between two of its sites."""
    variables, splits = loadmat(files("office10_splits")), []
    for of_targets, of_sources in zip(variables["dataSplits"].flat, variables["sourceDataSplits"].flat, strict=True):
        labeled, given = of_targets.flat[SITES.index(target)], of_sources.flat[SITES.index(source)]
        splits.append(tuple(map(np.flatnonzero, (labeled == 1, labeled != 1, given == 1))))
    return splits


def li_splits(files: Files) -> list[tuple[Any, ...]]:
    """The one split of Office-31 that comes with Li et al.'s program."""
    variables = loadmat(files("office31_split"))
    parts = ("target_training", "target_test", "source")
    return [tuple(variables[f"{part}_index"].ravel().astype(np.intp) - 1 for part in parts)]

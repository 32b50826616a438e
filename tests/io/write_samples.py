"""Write a small saved model of each method, and its predictions, for the format that `save` now writes.

    python tests/io/write_samples.py [METHOD ...]

The files of a released version are never written again: they prove that users' files still load. The sample
"autohda-counts" has enough classes and columns for AutoHDA to trust its source, and to rescale its rows.
"""

import json
import sys
from pathlib import Path

import numpy as np

from sshda import Source, save
from sshda.io.models import VERSION
from sshda.methods import METHODS, make_method

SMALL = {"max_iter": 5, "hidden_width": 8, "n_components": 2, "n_trees": 2, "depth": 2}
TREES = ["ash", "elm", "oak", "fir", "yew", "box"]


def problem(n_classes, width, counts):
    rng = np.random.default_rng(0)
    codes, names = np.arange(8 * n_classes) % n_classes, np.array(TREES[:n_classes], object)
    means = rng.normal(size=(n_classes, 3))

    def view(columns):
        rows = means[codes] @ rng.normal(size=(3, columns)) + 0.5 * rng.normal(size=(len(codes), columns))
        return rng.poisson(np.exp(rows / 3)).astype(np.float32) if counts else rows.round(2)

    y = np.where(np.arange(len(codes)) < 3 * n_classes, names[codes], None)
    return view(width), y, Source(view(width - 1), names[codes])


def main(samples):
    folder = Path(__file__).parent / f"version-{VERSION}"
    folder.mkdir(exist_ok=True)
    for sample in samples:
        method, _, counts = sample.partition("-")
        X, y, source = problem(6, 40, True) if counts else problem(3, 5, False)
        queries, model = X[-6:] + 0.125, make_method(method)
        model.set_params(**{name: value for name, value in SMALL.items() if name in model.get_params()})
        save(model.fit(X, y, source=source), folder / f"{sample}.sshda")
        expected = {"X": queries, "labels": model.predict(queries), "probabilities": model.predict_proba(queries)}
        (folder / f"{sample}.json").write_text(json.dumps(expected, default=np.ndarray.tolist) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:] or [*METHODS, "autohda-counts"])

"""Write a small saved model of each method, and its predictions, for the format that `save` now writes.

    python tests/io/write_samples.py [METHOD ...]

The files of a released version are never written again: they prove that users' files still load.
"""

import json
import sys
from pathlib import Path

import numpy as np

from sshda import Source, save
from sshda.io.models import VERSION
from sshda.methods import METHODS, make_method

SMALL = {"max_iter": 5, "hidden_width": 8, "n_components": 2, "n_trees": 2, "depth": 2}


def main(methods):
    rng = np.random.default_rng(0)
    codes, names = np.arange(24) % 3, np.array(["ash", "elm", "oak"], object)
    X, X_source = (
        (rng.normal(size=(3, width))[codes] + 0.2 * rng.normal(size=(24, width))).round(2) for width in (5, 4)
    )
    y = np.where(np.arange(24) < 9, names[codes], None)
    queries = X[-3:] + 0.125

    folder = Path(__file__).parent / f"version-{VERSION}"
    folder.mkdir(exist_ok=True)
    for method in methods:
        model = make_method(method)
        model.set_params(**{name: value for name, value in SMALL.items() if name in model.get_params()})
        save(model.fit(X, y, source=Source(X_source, names[codes])), folder / f"{method}.sshda")
        expected = {"X": queries, "labels": model.predict(queries), "probabilities": model.predict_proba(queries)}
        (folder / f"{method}.json").write_text(json.dumps(expected, default=np.ndarray.tolist) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:] or METHODS)

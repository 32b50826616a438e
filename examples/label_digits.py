"""Label a target from three labels per class, list the rows most worth labelling next, and keep the model."""

import tempfile
from pathlib import Path

import numpy as np

import sshda
from sshda.datasets import load_digit_views

X, y, source, truth = load_digit_views(shots=3)
model = sshda.AutoHDA().fit(X, y, source=source)
print(f"{np.mean((model.transduction_ == truth)[y == -1]):.1%} of the unlabelled rows are right")
print("Least certain rows:", model.label_distributions_.max(axis=1).argsort()[:5])

with tempfile.TemporaryDirectory() as folder:
    sshda.save(model, Path(folder, "digits.sshda"))
    print("The saved model says:", sshda.load(Path(folder, "digits.sshda")).predict(X[:5]))

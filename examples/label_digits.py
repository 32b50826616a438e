"""Label a target from one label per class, see what the source added, list the rows to label next, and save."""

import tempfile
from pathlib import Path

import sshda
from sshda.datasets import load_digit_views

X, y, source, truth = load_digit_views(shots=1)
model = sshda.AutoHDA().fit(X, y, source=source)
alone = sshda.AutoHDA().fit(X, y, source=None)
print(f"{model.score(X, truth):.1%} of the rows are right, against {alone.score(X, truth):.1%} without the source")
print(*model.links_[0], sep="\n")
print("Label these rows next:", sshda.suggest(X, y, 5, source))

with tempfile.TemporaryDirectory() as folder:
    sshda.save(model, Path(folder, "digits.sshda"))
    print("The saved model says:", sshda.load(Path(folder, "digits.sshda")).predict(X[:5]))

"""Enter a new method, compare it on three public tasks, study its scaling, and write the files for a paper.

It needs `pip install "sshda[data,plot]"`, and downloads 5 MB on its first run.
"""

from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

import sshda
from sshda.datasets import fetch_task


class SeededKMeans(ClassifierMixin, BaseEstimator):
    """k-means that starts from each class's labelled rows. Taking `source` brings it the unlabelled rows too."""

    def fit(self, X, y, *, source):
        X, self.classes_ = normalize(X), np.unique(y[y != -1])
        seeds = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.transduction_ = self.classes_[KMeans(len(seeds), init=seeds).fit_predict(X)]
        return self


methods = [SeededKMeans(), "autohda", "khda", "cdspp", "svmt"]
tasks = [fetch_task(name) for name in ("surf>decaf", "fou>pix", "sport")]
result = sshda.compare(tasks, methods=methods, shots=3, trials=5, source_rows=20, test_rows=70)
print(result)
result.write("paper")
Path("paper/table.tex").write_text(result.table(shots=3).to_latex("Accuracy with three labels.", "tab:accuracy"))

growth = sshda.scaling_study(methods[:2], sweeps={"target_rows": [2000, 6000, 20_000]})
print(growth)
growth.write("paper")

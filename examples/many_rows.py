"""KHDA on 50,000 rows under a memory cap. It chooses a solver for each domain, and says which."""

import numpy as np
from sklearn.datasets import make_blobs

from sshda import KHDA, Source

X, truth = make_blobs(50_000, n_features=32, centers=10, cluster_std=8, random_state=0)
X_source, y_source = make_blobs(1000, n_features=7, centers=10, random_state=1)
y = np.where(np.arange(len(X)) < 100, truth, -1)

model = KHDA(max_memory="1GiB", verbose=True).fit(X.astype(np.float32), y, source=Source(X_source, y_source))
print(f"target: {model.solver_}; source: {model.source_solver_}; {np.mean(model.transduction_ == truth):.1%} right")

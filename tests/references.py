"""Slow, obvious versions of what the core computes."""

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist, pdist
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC


def median(X):
    distances = pdist(X)
    return np.median(distances[distances > 0])


def kernel(X, Y, bandwidth):
    return np.exp(-cdist(X, Y, "sqeuclidean") / (2 * bandwidth**2))


def cosines(X, Y):
    return normalize(X.astype(float)) @ normalize(Y.astype(float)).T


def affinity(X, p):
    similarity, W = cosines(X, X), np.zeros((len(X), len(X)))
    for i, row in enumerate(similarity):
        for j in [j for j in np.argsort(-row) if j != i][:p]:
            W[i, j] = W[j, i] = max(row[j], 0)
    return W


def distance_affinity(X, p):
    K, W = kernel(X, X, median(X)), np.zeros((len(X), len(X)))
    for i, row in enumerate(K):
        for j in np.argsort(-row)[1 : p + 1]:
            W[i, j] = W[j, i] = row[j]
    return W


def mmd_matrix(first, second, classes):
    """Each argument gives a row's class on that side of the comparison, and −1 if the row is not on it.

    The first side is labelled, so its overall mean is that of its classes' means.
    """
    M = np.zeros((len(first), len(first)))
    balanced = np.array([0 if c < 0 else 1 / np.sum(first == c) for c in first])
    for a, b in [(balanced, second >= 0)] + [(first == c, second == c) for c in range(classes)]:
        if a.any() and b.any():
            M += np.outer(a / a.sum() - b / b.sum(), a / a.sum() - b / b.sum())
    return M


def khda(X, y, source, rho=1.0, sigma=0.01, n_neighbors=10, max_iter=10, alignment=True, laplacian="scaled",
         classifiers=("h", "h_star", "h_tilde"), affinity=affinity, risks=None, costs=None):  # fmt: skip
    """Algorithm 1, solving (31) and (32) as printed. Gives each classifier's source and target scores.

    `risks` replaces the diagonal of A² for the source and the target, and `costs` the first SVM's C for each row.
    """
    ns, C = len(source.y), y.max() + 1

    def graph(rows):
        W = affinity(rows, n_neighbors)
        L = np.diag(W.sum(1)) - W
        return L / np.linalg.norm(L) if laplacian == "scaled" and L.any() else L

    K = block_diag(*(kernel(rows, rows, median(rows)) for rows in (source.X, X)))
    Ls, Lt, Y = graph(source.X), graph(X), np.r_[source.y, y][:, None] == np.arange(C)
    no_source, no_target, risk = np.full(ns, -1), np.full(len(y), -1), (y >= 0) / np.sum(y >= 0)
    source_risk, risk = risks or (np.full(ns, 1 / ns), risk)

    def solve(A2, M, L):
        return K @ np.linalg.inv((A2 + rho * alignment * M + rho * L) @ K + sigma * np.eye(len(K))) @ A2 @ Y

    def h(guess):
        M = mmd_matrix(np.r_[no_source, y], np.r_[no_source, np.where(y < 0, guess, -1)], C)
        return solve(np.diag(np.r_[np.zeros(ns), risk]), M, block_diag(0 * Ls, Lt))

    def h_star(guess):
        M = mmd_matrix(np.r_[source.y, no_target], np.r_[no_source, np.where(y < 0, guess, y)], C)
        return solve(np.diag(np.r_[source_risk, risk]), M, block_diag(Ls, Lt))

    unit_free = X / np.sqrt(np.mean(np.sum(X**2, axis=1)))
    guess = star = LinearSVC(dual=False, tol=1e-10).fit(unit_free[y >= 0], y[y >= 0], costs).predict(unit_free)
    for _ in range(max_iter):
        scores = {"h": h(guess), "h_star": h_star(star)}
        star = scores["h_star"][ns:].argmax(1)
        scores["h_tilde"] = h(star)
        guess = np.max([scores[name][ns:] for name in classifiers], axis=0).argmax(1)
    return {name: (scores[name][:ns], scores[name][ns:]) for name in classifiers}

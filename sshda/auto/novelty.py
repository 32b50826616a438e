"""Scoring rows that belong to no known class."""

import numpy as np

from sshda.auto.experts import joined
from sshda.auto.solution import Solution
from sshda.domain import Floats
from sshda.pairwise import nearest_neighbors
from sshda.predictors.composition import Chain, Form
from sshda.predictors.kernels import KernelExpansion
from sshda.predictors.novelty import Percentile, Remoteness

DIFFUSION_STEPS, SMOOTHING_STEPS = 16, 3
DIFFUSION_WEIGHT = 0.6
REMOTE_ABOVE = 0.9  # a quantile of the fitted rows' distances
PROBES = 96


def fit_novelty(solution: Solution) -> Form:
    """A row is novel if its neighbours are far from every class's labelled rows, or if it has no near neighbours."""
    prepared, graph = solution.problem.prepared, solution.graph
    settings, threads = prepared.job.settings, prepared.job.threads
    votes, fitted = graph.vote(_strangeness(solution)[:, None], settings)

    landmarks = prepared.embedding.form.find(KernelExpansion)[0].rows
    probes = landmarks[prepared.job.sample(landmarks.shape[0], PROBES)]
    distances = Remoteness(landmarks, 0.0, 1.0)(probes, threads)
    middle, usual = np.quantile(distances, [0.5, REMOTE_ABOVE]).tolist()
    remoteness = Remoteness(landmarks, usual, max(usual - middle, 0.05 * prepared.embedding.bandwidth))

    form = joined([("components", Chain([graph.directions, votes])), ("scaled", remoteness)], prepared)
    return Chain([form, Percentile(np.quantile(fitted, np.linspace(0, 1, 100)))])


def _strangeness(solution: Solution) -> Floats:
    """For each prepared row: its distance from the classes' centres, and how little of the labels diffuses to it."""
    mixture, walk = solution.mixture, solution.graph.walk
    has_labels = mixture.indicators.any(axis=0)
    centers = mixture.means(np.where(has_labels, mixture.indicators, solution.last.memberships + 1e-9))
    distances = smoothed = nearest_neighbors(centers, 1, metric="euclidean", queries=mixture.Z, n_jobs=1)[1][:, 0]
    for _ in range(SMOOTHING_STEPS):
        smoothed = 0.3 * distances + 0.7 * (walk @ smoothed)
    if not has_labels.all():  # a link vouches for those classes, though no label is near them
        return _standardized(smoothed)

    mass, reached = (~mixture.unlabeled).astype(np.float32), np.float32(1e-4)
    for _ in range(DIFFUSION_STEPS):
        mass = walk @ mass
        reached = reached + mass
    return _standardized(smoothed) - DIFFUSION_WEIGHT * _standardized(np.log(reached))


def _standardized(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() + 1e-6)

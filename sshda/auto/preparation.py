"""All that is learnt from a domain without its labels: scalings, embeddings and graphs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sshda.auto.embedding import Embedding, fit_embedding
from sshda.auto.graph import Graph, build_graph
from sshda.auto.scaling import JUDGES, Scaling, choose_scaling, scalings
from sshda.auto.settings import Settings
from sshda.domain import Domain, Floats, Matrix, take_rows
from sshda.numerics.hashing import data_hash
from sshda.numerics.sampling import sample_rows, spread_sample
from sshda.predictors.composition import Chain, Form, InBlocks

BLOCK_ROWS = 2**14

Positions: TypeAlias = NDArray[np.intp]
Stage: TypeAlias = Literal["features", "scaled", "components"]
"""How far rows have come on their way through the preparation."""


@dataclass(frozen=True)
class Job:
    """What every step of one fit needs to know."""

    settings: Settings
    size: int  # the rows of a domain to learn from
    seed: int
    threads: int

    def rng(self) -> np.random.Generator:
        """Each step starts anew from the seed, so that skipping one changes no other."""
        return np.random.default_rng(self.seed)

    def sample(self, n: int, size: int | None = None) -> Positions:
        """The sorted positions of at most `size` out of `n` rows."""
        return spread_sample(np.arange(n), size or self.size, self.seed)


@dataclass(frozen=True, eq=False)
class Prepared:
    """Some `rows` of a domain, at each stage."""

    rows: Positions
    domain: Domain  # those rows alone
    scaling: Scaling
    embedding: Embedding
    components: Floats
    job: Job
    graphs: dict[int, Graph] = field(default_factory=dict)

    @cached_property
    def scaled(self) -> Matrix:
        return self.scaling.form(self.domain.X)

    def apply(self, form: Form, stage: Stage) -> Floats:
        rows = self.domain.X if stage == "features" else self.scaled if stage == "scaled" else self.components
        return form(rows, self.job.threads)

    def embed(self, X: Matrix) -> Floats:
        """The components of any rows of the domain."""
        return _embed(X, self.scaling, self.embedding, self.job)

    def graph(self, rank: int) -> Graph:
        if rank not in self.graphs:
            directions = self.embedding.whitened_directions(rank, self.job.settings)
            self.graphs[rank] = build_graph(self.components, directions, self.job.settings, self.job.threads)
        return self.graphs[rank]


class Preparation:
    """Prepares one domain under any labels, and does no work twice. It keeps none of the domain's raw rows."""

    def __init__(self, domain: Domain, job: Job) -> None:
        self._rows = job.sample(len(domain.y))
        self._landmarks = self._rows[job.sample(len(self._rows), job.settings.most_landmarks)]
        self._landmarks = _with_a_difference(self._landmarks, domain.X)
        self._rows = np.union1d(self._rows, self._landmarks)
        plain = [Scaling(Chain([]), False)]
        self._scalings = scalings(domain.take(self._landmarks)) if job.settings.scales_features else plain
        self._key = ""
        self._done: dict[int, tuple[Embedding, Floats, dict[int, Graph]]] = {}

    @classmethod
    def of(cls, domain: Domain, job: Job, earlier: "Preparation | None") -> "Preparation":
        """`earlier` if it was made from the same rows in the same way, and else a new one."""
        kinds = None if domain.columns is None else domain.columns.kinds
        sample = take_rows(domain.X, job.sample(len(domain.y)))
        key = data_hash(sample, kinds, len(domain.y), job.settings, job.size, job.seed)
        found = earlier if earlier is not None and earlier._key == key else cls(domain, job)
        found._key = key
        return found

    def __call__(self, domain: Domain, job: Job, wanted: Positions | None = None) -> Prepared:
        """A sample of the rows, joined by the labelled ones and those `wanted`, each up to half as many again."""
        labeled = np.flatnonzero(domain.labeled)
        choice = choose_scaling(self._scalings, domain.take(labeled[job.sample(len(labeled), JUDGES)]))
        scaling = self._scalings[choice]
        if choice not in self._done:
            landmarks = scaling.form(take_rows(domain.X, self._landmarks))
            embedding, components = fit_embedding(landmarks, job.settings.rank, job.rng(), job.threads)
            if not np.array_equal(self._landmarks, self._rows):
                components = _with_rows(self._landmarks, components, self._rows, domain.X, scaling, embedding, job)[1]
            self._done[choice] = embedding, components, {}
        embedding, components, graphs = self._done[choice]

        rows, more = self._rows, labeled[sample_rows(domain.y[labeled], job.size // 2, job.rng())]
        if wanted is not None:
            more = np.union1d(more, wanted[job.sample(len(wanted), job.size // 2)])
        if not np.isin(more, rows).all():
            (rows, components), graphs = _with_rows(rows, components, more, domain.X, scaling, embedding, job), {}
        return Prepared(rows, domain.take(rows), scaling, embedding, components, job, graphs)


def _embed(X: Matrix, scaling: Scaling, embedding: Embedding, job: Job) -> Floats:
    return InBlocks(Chain([scaling.form, embedding.form]), BLOCK_ROWS)(X, job.threads)


def _with_rows(
    rows: Positions, components: Floats, more: Positions, X: Matrix, scaling: Scaling, embedding: Embedding, job: Job
) -> tuple[Positions, Floats]:
    """The sorted union of `rows`, whose `components` are known, and `more`; and its components."""
    more = np.setdiff1d(more, rows, assume_unique=True)
    order = np.argsort(np.r_[rows, more])
    return np.r_[rows, more][order], np.r_[components, _embed(X[more], scaling, embedding, job)][order]


def _with_a_difference(rows: Positions, X: Matrix) -> Positions:
    """`rows`, joined by one that differs from them if they are all equal."""
    if len(rows) == X.shape[0] or any(abs(X[part[:-1]] - X[part[1:]]).max() > 0 for part in (rows[:8], rows)):
        return rows
    differs = abs(X - X[np.full(X.shape[0], rows[0])]).sum(axis=1)
    return np.union1d(rows, np.argmax(differs))

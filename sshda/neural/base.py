"""What JMEA, STN and SSAN share: two encoders into a common space, a head on it, and the way they are fitted."""

import hashlib
import os
from abc import abstractmethod
from collections.abc import Callable
from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils import Tags, TransformerTags, check_random_state
from sklearn.utils._param_validation import StrOptions
from torch import nn

from sshda.base import COUNT, NON_NEGATIVE, POSITIVE, HDAClassifier
from sshda.domain import Domain, Floats, Matrix
from sshda.neural.inputs import Indices, InputScaling, Items, deal, slices
from sshda.neural.layers import Encoder
from sshda.neural.runtime import Team, pick_device, pick_precision, reseed, training_state
from sshda.neural.training import Feed, Network, Trainer
from sshda.runtime.memory import require_memory
from sshda.runtime.threads import thread_count

_ARRAY_BATCH, _ITEM_BATCH, _SAMPLE = 2048, 32, 2048
_WORTH_THREADS = 1.5e7  # multiply-adds in a forward pass over all rows
_WITHOUT_EFFECT = {"verbose", "n_jobs", "device", "checkpoint", "checkpoint_every", "cuda_graph", "distributed"}

COMMON_CONSTRAINTS: dict[str, Any] = HDAClassifier._parameter_constraints | {
    "learning_rate": [POSITIVE],
    "max_iter": [COUNT],
    "device": [str, torch.device],
    "random_state": [Integral, np.random.RandomState, None],
    "verbose": ["verbose"],
}


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**30))


class NeuralClassifier(HDAClassifier):
    """A method gives `_network`, `_optimizer` and `_head`. Its network has `source` and `target` projections."""

    _parameter_constraints: ClassVar[dict[str, Any]] = COMMON_CONSTRAINTS | {
        "n_components": [COUNT],
        "hidden_width": [COUNT, None],
        "weight_decay": [NON_NEGATIVE],
        "batch_size": [COUNT, None],
        "precision": [StrOptions({"auto", "float32", "bfloat16"})],
    }

    n_components: int
    hidden_width: int | None
    max_iter: Any
    batch_size: int | None
    precision: str
    device: str | torch.device
    random_state: Any
    verbose: bool

    # Fixed, unless the method has a parameter of that name.
    source_encoder: nn.Module | None = None
    target_encoder: nn.Module | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_every = 50
    distributed = False
    cuda_graph = False

    @abstractmethod
    def _network(self, source: Matrix | None, target: Matrix) -> Any:
        """The untrained `Network`, given a sample of each domain's features."""

    @abstractmethod
    def _optimizer(self, network: Any) -> torch.optim.Optimizer: ...

    @abstractmethod
    def _head(self, Z: Floats) -> Floats:
        """The class scores of points in the common space."""

    def _scaling(self, sample: Matrix) -> InputScaling:
        return InputScaling()

    def _uses_unlabeled(self, has_source: bool) -> bool:
        return True

    def _steps(self, period: int) -> int:
        return int(self.max_iter)

    def _hidden_width(self, n_features: int) -> int:
        return self.hidden_width or (n_features + self.n_components) // 2

    def transform(self, X: Any) -> Floats:
        """Target rows as unit vectors in the common space, of shape (n_rows, n_components)."""
        X = self._checked_rows(X)
        with self._limit_threads():
            return self._apply(self.target_encoder_, X, lambda Z: Z)

    def fit_transform(self, X: Any, y: Any, **arguments: Any) -> Floats:
        """`fit`, then `transform`."""
        return self.fit(X, y, **arguments).transform(X)

    def __sklearn_tags__(self) -> Tags:

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        device = pick_device(self.device)
        with training_state(self._training_threads([target, *sources]), device):
            trainer = self._trainer(target, sources[0] if sources else None, device)
            self.history_ = trainer.run(self.verbose, type(self).__name__)
        network: Any = trainer.network.cpu()
        network.zero_grad()
        self.n_iter_ = trainer.steps
        self.head_ = network.plain_head()
        self.target_encoder_ = network.target.plain(trainer.target.scaling, trainer.target.backbone)
        feed = trainer.source
        self.source_encoder_ = None if feed is None else network.source.plain(feed.scaling, feed.backbone)
        return self._scores(target.X)

    def _training_threads(self, domains: list[Domain]) -> int:
        """A tiny step gains nothing from threads, and waits on them for ages if another process holds a core."""
        if any(isinstance(each.X, Items) for each in domains):
            return thread_count(self.n_jobs)
        shapes = [each.X.shape for each in domains]
        work = sum(n * (width + self.n_components) * self._hidden_width(width) for n, width in shapes)
        return thread_count(self.n_jobs) if work > _WORTH_THREADS else 1

    def _trainer(self, target: Domain, source: Domain | None, device: torch.device) -> Trainer:
        team = Team.join(device) if self.distributed else Team()
        seed = team.first(draw_seed(self.random_state))
        is_shared = team.size > 1 or self.checkpoint is not None
        fingerprint = self._fingerprint(seed, target, source) if is_shared else ""
        if not team.agrees(fingerprint):
            raise ValueError("Every process must pass the same data and parameters. To fit apart: distributed=False.")
        rng, dtype = np.random.default_rng(seed), pick_precision(self.precision, device)
        reseed(seed, device)

        def feed(domain: Domain, labeled: list[Indices], unlabeled: Indices, module: Any) -> tuple[Feed, Matrix]:
            if min(map(len, labeled)) < team.size:
                raise ValueError(f"A batch has fewer labelled rows than there are processes, {team.size}. Use fewer.")
            backbone = None if module is None else deepcopy(module).to(device)
            rows = np.concatenate([*labeled, unlabeled])
            rows = np.sort(rng.permutation(rows)[: _SAMPLE if backbone is None else _SAMPLE // 8])
            X = domain.X
            self._require_memory(X, max(map(len, labeled)), min(len(unlabeled), self._batch_size()))
            sample = X[rows] if backbone is None else X.features(backbone, rows, device, self._batch_size())
            batches = deal(unlabeled, self._batch_size(), rng)
            scaling = team.first(self._scaling(sample))
            return Feed(domain, labeled, batches, scaling, backbone, device, dtype, team), sample

        unlabeled = np.flatnonzero(~target.labeled & self._uses_unlabeled(source is not None))
        target_feed, target_sample = feed(target, [np.flatnonzero(target.labeled)], unlabeled, self.target_encoder)
        source_feed = source_sample = None
        if source is not None:
            batches = deal(np.arange(len(source.y)), self._batch_size(), rng)
            source_feed, source_sample = feed(source, batches, unlabeled[:0], self.source_encoder)

        feeds = [each for each in (source_feed, target_feed) if each]
        network: Network = self._network(source_sample, target_sample)
        network.backbones = nn.ModuleList(each.backbone for each in feeds if each.backbone is not None)
        network.team = team
        network.to(device)
        period = max(each.period for each in feeds)
        is_static = period == team.size == 1 and all(isinstance(each.domain.X, np.ndarray) for each in feeds)
        if self.cuda_graph and not (is_static and device.type == "cuda"):
            raise ValueError("cuda_graph needs one process on a GPU, and dense arrays that each fit one batch_size.")
        options = (self.checkpoint, self.checkpoint_every, fingerprint, self.cuda_graph)
        return Trainer(network, self._optimizer(network), source_feed, target_feed, self._steps(period), seed, *options)

    def _batch_size(self) -> int:
        has_modules = self.source_encoder is not None or self.target_encoder is not None
        return self.batch_size or (_ITEM_BATCH if has_modules else _ARRAY_BATCH)

    def _require_memory(self, X: Matrix, n_labeled: int, n_unlabeled: int) -> None:
        rows = n_labeled + n_unlabeled
        if not isinstance(X, Items):
            width, hidden = X.shape[1], self._hidden_width(X.shape[1])
            stored = X.nnz / X.shape[0] if sp.issparse(X) else width
            activations = hidden + self.n_components + 2 * len(self.classes_)
            similarities = n_unlabeled if getattr(self, "n_neighbors", 0) else 0
            require_memory(
                20 * width * hidden + rows * (20 * stored + 16 * activations + 4 * similarities),
                f"{type(self).__name__} on batches of {rows:,} rows of {width:,} features",
                "Lower hidden_width or batch_size, or label fewer target rows: each batch holds them all.",
            )

    def _fingerprint(self, seed: int, *domains: Domain | None) -> str:
        """A hash of all that decides the result. Of raw items it covers only the labels, and of modules the layout."""
        settings = {k: v for k, v in self.get_params(deep=False).items() if k not in _WITHOUT_EFFECT}
        digest = hashlib.sha256(repr(settings | {"random_state": seed}).encode())
        for domain in filter(None, domains):
            X = domain.X
            digest.update(domain.y.tobytes() + repr(X.shape).encode())
            arrays = [] if isinstance(X, Items) else [X.data, X.indices, X.indptr] if sp.issparse(X) else [X]
            for each in arrays:
                for part in slices(len(each), 2**22 // max(1, each[:1].size) + 1):
                    digest.update(each[part].tobytes())
        return digest.hexdigest()

    def _scores(self, X: Matrix) -> Floats:
        return self._apply(self.target_encoder_, X, self._head)

    def _temperature(self, scores: Floats, target: Domain) -> float:
        return 1.0 if isinstance(target.X, Items) else super()._temperature(scores, target)

    def _common_space(self, target: Domain, source: Domain) -> tuple[Floats, Floats]:
        assert self.source_encoder_ is not None
        embedded = self._apply(self.target_encoder_, target.X, lambda Z: Z)
        return embedded, self._apply(self.source_encoder_, source.X, lambda Z: Z)

    def _apply(self, encoder: Encoder, X: Matrix, finish: Callable[[Floats], Floats]) -> Floats:
        if isinstance(X, Items):
            device = pick_device(self.device if torch.cuda.is_available() else "cpu")
            with training_state(thread_count(self.n_jobs), device):
                reseed(0, device)
                try:
                    X = X.features(encoder.backbone.to(device), np.arange(X.shape[0]), device, self._batch_size())
                finally:
                    encoder.backbone.cpu()
        if X.shape[0] <= _ARRAY_BATCH:
            return finish(encoder(X))
        return np.concatenate([finish(encoder(X[part])) for part in slices(X.shape[0], _ARRAY_BATCH)])

    def _items(self, X: Any, name: str) -> Items | None:
        parameter = "target_encoder" if name == "X" else "source_encoder"
        if getattr(self, parameter) is not None:
            return Items(X, name)
        if isinstance(X, torch.utils.data.Dataset):
            raise TypeError(f"{name} is a torch Dataset, so JMEA needs a module that reads its items: {parameter}=.")
        return None

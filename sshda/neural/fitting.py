"""The part of a `NeuralClassifier` that needs torch: from checked domains to trained layers."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn

from sshda.domain import Domain, Floats, Matrix
from sshda.neural.inputs import Indices, Items, deal
from sshda.neural.runtime import Team, pick_device, pick_precision, reseed, torch_seed, training_state
from sshda.neural.training import Feed, Sample, Trainer
from sshda.numerics.hashing import data_hash
from sshda.numerics.sampling import sample_rows
from sshda.runtime.memory import require_memory
from sshda.runtime.threads import thread_count

if TYPE_CHECKING:
    from sshda.neural.base import NeuralClassifier

_SAMPLE = 2048
_READS_AHEAD = ("cuda",)  # on a CPU the step itself has every core
_WORTH_THREADS = 1.5e7  # multiply-adds in a forward pass over all rows
_WITHOUT_EFFECT = {"verbose", "n_jobs", "device", "checkpoint", "checkpoint_every", "cuda_graph", "distributed"}


def train(model: "NeuralClassifier", target: Domain, sources: list[Domain]) -> tuple[Trainer, dict[str, Floats]]:
    """The trainer once it has run, with its network on the CPU; and each term of the loss at each step."""
    device = pick_device(model.device)
    with training_state(_training_threads(model, [target, *sources]), device), ThreadPoolExecutor(2) as readers:
        trainer = make_trainer(model, target, sources[0] if sources else None, device)
        for feed in trainer.feeds():
            feed.worker = readers if device.type in _READS_AHEAD else None
        history = trainer.run(model.verbose, type(model).__name__)
    trainer.network.cpu().zero_grad()
    return trainer, history


def module_features(model: "NeuralClassifier", backbone: nn.Module, X: Items) -> Floats:
    """What a trained copy of a user's module makes of raw items."""
    device = pick_device(model.device if torch.cuda.is_available() else "cpu")
    with training_state(thread_count(model.n_jobs), device):
        reseed(0, device)
        try:
            return X.features(backbone.to(device), np.arange(X.shape[0]), device, model._batch_size())
        finally:
            backbone.cpu()


def make_trainer(model: "NeuralClassifier", target: Domain, source: Domain | None, device: torch.device) -> Trainer:
    team = Team.join(device) if model.distributed else Team()
    seed = team.first(torch_seed(model.random_state))
    is_shared = team.size > 1 or model.checkpoint is not None
    fingerprint = _fingerprint(model, seed, target, source) if is_shared else ""
    if not team.agrees(fingerprint):
        raise ValueError("Every process must pass the same data and parameters. To fit apart: distributed=False.")
    rng, dtype = np.random.default_rng(seed), pick_precision(model.precision, device)
    reseed(seed, device)

    def feed(domain: Domain, labeled: list[Indices], unlabeled: Indices, module: Any) -> tuple[Feed, Sample]:
        if min(map(len, labeled)) < team.size:
            raise ValueError(f"A batch has fewer labelled rows than there are processes, {team.size}. Use fewer.")
        backbone = None if module is None else deepcopy(module).to(device)
        rows, size = np.concatenate([*labeled, unlabeled]), _SAMPLE if backbone is None else _SAMPLE // 8
        is_whole = len(rows) <= size
        labels = labeled[0][sample_rows(domain.y[labeled[0]], size, np.random.default_rng(0))]
        rows = np.union1d(rng.permutation(rows)[:size], labels)
        X = domain.X
        _require_memory(model, X, max(map(len, labeled)), min(len(unlabeled), model._batch_size()))
        sample = X[rows] if backbone is None else X.features(backbone, rows, device, model._batch_size())
        batches = deal(unlabeled, model._batch_size(), rng)
        scaling = model._network_type().scaling(model, Domain(sample, domain.y[rows]), is_whole, module is None)
        scaling = team.first(scaling)
        scaled_rows, offset = scaling(sample)
        scaled = Sample(scaled_rows, offset, sample.shape[1])
        return Feed(domain, labeled, batches, scaling, backbone, device, dtype, team), scaled

    unlabeled = np.flatnonzero(~target.labeled & model._uses_unlabeled(source is not None))
    target_feed, target_sample = feed(target, [np.flatnonzero(target.labeled)], unlabeled, model.target_encoder)
    source_feed = source_sample = None
    if source is not None:
        batches = deal(np.arange(len(source.y)), model._batch_size(), rng)
        source_feed, source_sample = feed(source, batches, unlabeled[:0], model.source_encoder)

    feeds = [each for each in (source_feed, target_feed) if each]
    network = model._network_type()(model, source_sample, target_sample)
    network.backbones = nn.ModuleList(each.backbone for each in feeds if each.backbone is not None)
    network.team = team
    network.to(device)
    period = max(each.period for each in feeds)
    is_static = period == team.size == 1 and all(isinstance(each.domain.X, np.ndarray) for each in feeds)
    if model.cuda_graph and not (is_static and device.type == "cuda"):
        raise ValueError("cuda_graph needs one process on a GPU, and dense arrays that each fit one batch_size.")
    options = (model.checkpoint, model.checkpoint_every, fingerprint, model.cuda_graph)
    return Trainer(network, network.optimizer(), source_feed, target_feed, model._steps(period), seed, *options)


def _training_threads(model: "NeuralClassifier", domains: list[Domain]) -> int:
    """A tiny step gains nothing from threads, and waits on them for ages if another process holds a core."""
    if any(isinstance(each.X, Items) for each in domains):
        return thread_count(model.n_jobs)
    shapes = [each.X.shape for each in domains]
    work = sum(n * (width + model.n_components) * model._hidden_width(width) for n, width in shapes)
    return thread_count(model.n_jobs) if work > _WORTH_THREADS else 1


def _require_memory(model: "NeuralClassifier", X: Matrix, n_labeled: int, n_unlabeled: int) -> None:
    rows = n_labeled + n_unlabeled
    if not isinstance(X, Items):
        width, hidden = X.shape[1], model._hidden_width(X.shape[1])
        stored = X.nnz / X.shape[0] if sp.issparse(X) else width
        activations = hidden + model.n_components + 2 * len(model.classes_)
        similarities = n_unlabeled if getattr(model, "n_neighbors", 0) else 0
        require_memory(
            20 * width * hidden + rows * (20 * stored + 16 * activations + 4 * similarities),
            f"{type(model).__name__} on batches of {rows:,} rows of {width:,} features",
            "Lower hidden_width or batch_size, or label fewer target rows: each batch holds them all.",
        )


def _fingerprint(model: "NeuralClassifier", seed: int, *domains: Domain | None) -> str:
    """A hash of all that decides the result. Of raw items it covers only the labels, and of modules the layout."""
    settings = {k: v for k, v in model.get_params(deep=False).items() if k not in _WITHOUT_EFFECT}
    settings = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
    data = [(each.y, None if isinstance(each.X, Items) else each.X) for each in filter(None, domains)]
    return data_hash(settings | {"random_state": seed}, *(array for pair in data for array in pair))

"""TNT's forest and its two stages of training."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sshda.domain import Domain, Floats
from sshda.neural.inputs import InputScaling, as_tensor
from sshda.neural.layers import Dense, array
from sshda.neural.runtime import pick_device, reseed, torch_seed, training_state
from sshda.numerics.directions import unit_domain
from sshda.predictors.composition import Chain, Form, InBlocks
from sshda.predictors.layers import SoftForest, Tanh, leaf_probabilities
from sshda.runtime.memory import require_memory
from sshda.runtime.progress import progress
from sshda.runtime.threads import thread_count

_WIDTH, _BLOCK, _STEEPNESS, _CLIP, _SOURCE_BATCHES = 100, 20, 5, 1e-6, 5


def train(model: Any, target: Domain, source: Domain) -> tuple[Form, dict[str, Floats]]:
    """The predictor, and the two losses in each round of the target stage."""
    rows = max(len(target.y), len(source.y) // _SOURCE_BATCHES) + 3 * len(model.classes_)
    needed = rows * (40 * model.n_trees * 2**model.depth + 16 * _WIDTH)
    require_memory(needed, "TNT", "JMEA trains in batches, in memory that does not grow with the rows.")
    target, source = unit_domain(target, "X"), unit_domain(source, "source.X")
    device = pick_device(model.device)
    with training_state(thread_count(model.n_jobs), device):
        reseed(torch_seed(model.random_state), device)
        forest = _Forest(model.n_trees, model.depth, len(model.classes_)).to(device)
        _grow(model, forest, source)
        layer, history = _adapt(model, forest.requires_grad_(False), target)
    arrays: dict[str, Any] = {name: array(values) for name, values in forest.state_dict().items()}
    trees = SoftForest(**arrays, steepness=_STEEPNESS, least_chance=_CLIP)
    return InBlocks(Chain([*InputScaling().before(layer.plain()), Tanh(), trees]), 512), history


def _grow(model: Any, forest: "_Forest", source: Domain) -> None:
    layer = _layer(source, forest)
    optimizer = _rmsprop(model, [*layer.parameters(), *forest.parameters()])
    count = min(_SOURCE_BATCHES, len(source.y))
    estimates: dict[int, Tensor] = {}
    for _ in range(model.source_epochs):
        accuracy = 0.0
        for position, rows in enumerate(torch.randperm(len(source.y))[len(source.y) % count :].view(count, -1)):
            x, y = _tensors(source, rows.numpy(), forest)
            reach = forest(layer(x).tanh())
            _descend(optimizer, forest.prediction_loss(reach, y))
            accuracy += float((forest.predict(reach.detach()).argmax(dim=1) == y).float().mean()) / count
            estimates[position] = forest.estimate_leaves(reach.detach(), y)
            forest.leaves = torch.stack(list(estimates.values())).mean(dim=0)
        if accuracy >= 0.99:
            break


def _adapt(model: Any, forest: "_Forest", target: Domain) -> tuple[Dense, dict[str, Floats]]:
    layer = _layer(target, forest)
    optimizer = _rmsprop(model, list(layer.parameters()))
    labeled, y = _tensors(target, np.flatnonzero(target.labeled), forest)
    everything, _ = _tensors(target, slice(None), forest)
    losses = []
    for step in progress(range(model.max_iter), model.verbose, "TNT"):
        optimizer.param_groups[0]["lr"] = model.learning_rate
        prediction = _descend(optimizer, forest.prediction_loss(forest(layer(labeled).tanh()), y))
        optimizer.param_groups[0]["lr"] *= float(np.tanh(step / 200)) if model.ramp else 1
        embedding = _descend(optimizer, _embedding_loss(forest.predict(forest(layer(everything).tanh()))))
        losses.append((prediction, embedding))
    return layer, dict(zip(("prediction", "embedding"), np.array(losses).T.copy(), strict=True))


def _rmsprop(model: Any, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
    return torch.optim.RMSprop(parameters, model.learning_rate, alpha=0.9)


class _Forest(nn.Module):
    blocks: Tensor
    leaves: Tensor

    def __init__(self, trees: int, depth: int, classes: int) -> None:
        super().__init__()
        order = torch.cat([torch.randperm(_WIDTH) for _ in range(-(-trees * _BLOCK // _WIDTH))])
        self.register_buffer("blocks", order[: trees * _BLOCK].view(trees, _BLOCK))
        self.register_buffer("leaves", torch.full((trees, 2**depth, classes), 1 / classes))
        self.splits = nn.Parameter(torch.rand(trees, 2**depth - 1, _BLOCK) - 0.5)
        self.offsets = nn.Parameter(torch.rand(trees, 2**depth - 1, 1) - 0.5)

    def forward(self, z: Tensor) -> Tensor:
        """The chance that each row reaches each leaf, of shape (trees, leaves, rows)."""
        picks = nn.functional.one_hot(self.blocks, _WIDTH).to(z.dtype)  # a product's gradient adds in a fixed order
        left = torch.baddbmm(self.offsets, self.splits, picks @ z.T, beta=_STEEPNESS, alpha=_STEEPNESS).sigmoid()
        return leaf_probabilities(left.clamp(_CLIP, 1 - _CLIP), torch.cat)

    def predict(self, reach: Tensor) -> Tensor:
        return reach.flatten(0, 1).T @ self.leaves.flatten(0, 1) / len(reach)

    def prediction_loss(self, reach: Tensor, y: Tensor) -> Tensor:
        return -(reach * self.leaves[:, :, y]).sum(dim=1).log().sum(dim=0).mean()

    def estimate_leaves(self, reach: Tensor, y: Tensor, smoothing: float = 0.001) -> Tensor:
        joint = reach * self.leaves[:, :, y]
        indicators = nn.functional.one_hot(y, self.leaves.shape[2]).to(reach.dtype)
        return nn.functional.normalize(smoothing + joint / joint.sum(dim=1, keepdim=True) @ indicators, p=1, dim=2)


def _embedding_loss(p: Tensor) -> Tensor:
    return -(p.square() / p.detach().mean(dim=0)).sum(dim=1).mean()


def _layer(domain: Domain, forest: _Forest) -> Dense:
    return Dense(torch.rand(domain.X.shape[1], _WIDTH) - 0.5).to(forest.leaves.device)


def _tensors(domain: Domain, rows: Any, forest: _Forest) -> tuple[Any, Tensor]:
    device = forest.leaves.device
    return as_tensor(domain.X[rows], None, device, torch.float32), torch.as_tensor(domain.y[rows], device=device)


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> float:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()

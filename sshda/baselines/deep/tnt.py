"""TNT, transfer neural trees."""

from typing import Any, ClassVar

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from sshda.base import COUNT, HDAClassifier
from sshda.domain import Domain, Floats, Matrix
from sshda.neural.base import COMMON_CONSTRAINTS, draw_seed
from sshda.neural.inputs import InputScaling, as_tensor, slices
from sshda.neural.layers import Dense, array
from sshda.neural.runtime import pick_device, reseed, training_state
from sshda.numerics.directions import unit_domain
from sshda.runtime.memory import require_memory
from sshda.runtime.progress import progress
from sshda.runtime.threads import thread_count

_WIDTH, _BLOCK, _STEEPNESS, _CLIP, _SOURCE_BATCHES = 100, 20, 5, 1e-6, 5


class TNT(HDAClassifier):
    """Transfer neural trees, as in the program released by Chen et al. (2016).

    Each domain has one tanh layer of 100 units into a shared forest of soft binary trees. The source trains its layer
    and the forest on L_p = mean Σ_trees −log p_tree(y | x). Then the forest is frozen, and the target's layer takes
    turns on L_p over the labelled rows and L_e = −mean Σ_c p(c | x)² / mean p(c | x) over all rows. With n rows of d
    features, a step takes O(n (100 d + n_trees 2^depth (20 + C))) time and about 40 n n_trees 2^depth bytes.

    Parameters
    ----------
    n_trees : int, default=20
    depth : int, default=7
    source_epochs : int, default=50
        At most; the source stage ends once it is 99 % accurate.
    max_iter : int, default=100
        Rounds of the target stage.
    learning_rate : float, default=0.005
        RMSprop's.
    ramp : bool, default=False
        Scale the rate of the step on L_e by 2 / (1 + exp(−round / 100)) − 1, which that program computes but ignores.
    device, random_state, n_jobs, verbose
        As for `sshda.JMEA`.

    References
    ----------
    W.-Y. Chen, T.-M. H. Hsu, Y.-H. H. Tsai, Y.-C. F. Wang, M.-S. Chen. Transfer neural trees for heterogeneous domain
    adaptation. ECCV, 2016.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[1, 0, 0], [0, 1, 1]] * 10, ["a", "b"] * 10)
    >>> TNT(depth=3).fit([[1, 0], [0, 1], [1, 9]], ["a", "b", None], source=source).transduction_.tolist()
    ['a', 'b', 'b']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = COMMON_CONSTRAINTS | {
        "n_trees": [COUNT],
        "depth": [COUNT],
        "source_epochs": [COUNT],
        "ramp": ["boolean"],
    }

    def __init__(
        self,
        *,
        n_trees: int = 20,
        depth: int = 7,
        source_epochs: int = 50,
        max_iter: int = 100,
        learning_rate: float = 0.005,
        ramp: bool = False,
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_trees = n_trees
        self.depth = depth
        self.source_epochs = source_epochs
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.ramp = ramp
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        rows = max(len(target.y), len(sources[0].y) // _SOURCE_BATCHES) + 3 * len(self.classes_)
        needed = rows * (40 * self.n_trees * 2**self.depth + 16 * _WIDTH)
        require_memory(needed, "TNT", "JMEA trains in batches, in memory that does not grow with the rows.")
        target, source = unit_domain(target, "X"), unit_domain(sources[0], "source.X")
        device = pick_device(self.device)
        with training_state(thread_count(self.n_jobs), device):
            reseed(draw_seed(self.random_state), device)
            forest = _Forest(self.n_trees, self.depth, len(self.classes_)).to(device)
            self._grow(forest, source)
            self.layer_ = self._adapt(forest.requires_grad_(False), target).plain()
        self.forest_ = {name: array(values) for name, values in forest.state_dict().items()}
        self.n_iter_ = self.max_iter
        return self._scores(target.X)

    def _grow(self, forest: "_Forest", source: Domain) -> None:
        layer = _layer(source, forest)
        optimizer = self._rmsprop([*layer.parameters(), *forest.parameters()])
        count = min(_SOURCE_BATCHES, len(source.y))
        estimates: dict[int, Tensor] = {}
        for _ in range(self.source_epochs):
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

    def _adapt(self, forest: "_Forest", target: Domain) -> Dense:
        layer = _layer(target, forest)
        optimizer = self._rmsprop(list(layer.parameters()))
        labeled, y = _tensors(target, np.flatnonzero(target.labeled), forest)
        everything, _ = _tensors(target, slice(None), forest)
        losses = []
        for step in progress(range(self.max_iter), self.verbose, "TNT"):
            optimizer.param_groups[0]["lr"] = self.learning_rate
            prediction = _descend(optimizer, forest.prediction_loss(forest(layer(labeled).tanh()), y))
            optimizer.param_groups[0]["lr"] *= float(np.tanh(step / 200)) if self.ramp else 1
            embedding = _descend(optimizer, _embedding_loss(forest.predict(forest(layer(everything).tanh()))))
            losses.append((prediction, embedding))
        self.history_ = dict(zip(("prediction", "embedding"), np.array(losses).T.copy(), strict=True))
        return layer

    def _rmsprop(self, parameters: list[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.RMSprop(parameters, self.learning_rate, alpha=0.9)

    def _scores(self, X: Matrix) -> Floats:
        (weight, bias), forest, parts = self.layer_, self.forest_, []
        for part in slices(X.shape[0], 512):
            z = np.tanh(InputScaling()(X[part])[0] @ weight + bias).T
            left = expit(_STEEPNESS * (forest["splits"] @ z[forest["blocks"]] + forest["offsets"]))
            reach = _leaf_probabilities(left.clip(_CLIP, 1 - _CLIP), np.concatenate)
            parts.append(np.tensordot(reach, forest["leaves"], ((0, 1), (0, 1))) / len(reach))
        return np.log(np.concatenate(parts))


def _leaf_probabilities(left: Any, concatenate: Any) -> Any:
    """From the (trees, splits, rows) chances of going left to the (trees, leaves, rows) chances of arriving."""
    reach, width = 1, 1
    while width <= left.shape[1]:
        goes_left = reach * left[:, width - 1 : 2 * width - 1]
        reach, width = concatenate([goes_left, reach - goes_left], 1), 2 * width
    return reach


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
        return _leaf_probabilities(left.clamp(_CLIP, 1 - _CLIP), torch.cat)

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

"""The one training loop: batches, steps, checkpoints and several processes."""

import os
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import astuple, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sshda.domain import Domain, Floats, Matrix
from sshda.neural.inputs import Indices, InputScaling, Items, SparseRows, as_tensor
from sshda.neural.layers import Projection
from sshda.neural.runtime import Team, reseed
from sshda.predictors.composition import Form
from sshda.runtime.output import atomic_write
from sshda.runtime.progress import progress

_MOST_KEPT = 8  # a domain of so few batches is converted only once


class Sample(NamedTuple):
    """Some of a domain's rows, as its `InputScaling` returns them."""

    rows: Matrix
    offset: Floats | None
    n_features: int  # before the scaling


class Batch(NamedTuple):
    """This process's share of a batch. The labelled rows come first, and `y` holds their classes."""

    x: Tensor | SparseRows
    y: Tensor
    n_labeled: int  # in all processes together
    n_unlabeled: int
    key: int | None  # names a batch that is kept and will come again unchanged


@dataclass
class Feed:
    """One domain's batches. Step t takes entry t of each list, cyclically, so that it needs no state to resume."""

    domain: Domain
    labeled: list[Indices]
    unlabeled: list[Indices]
    scaling: InputScaling
    backbone: nn.Module | None
    device: torch.device
    dtype: torch.dtype
    team: Team
    worker: Executor | None = None  # which reads the next batch during a step
    _kept: dict[int, Batch] = field(default_factory=dict)
    _coming: dict[int, Future[Any]] = field(default_factory=dict)

    @property
    def period(self) -> int:
        return max(len(self.labeled), len(self.unlabeled))

    def __call__(self, step: int) -> Batch:
        key = step % self.period
        if key in self._kept:
            return self._kept[key]
        parts = self._parts(key)
        labeled, unlabeled = map(self.team.share, parts)
        rows, X = np.r_[labeled, unlabeled], self.domain.X
        y = torch.from_numpy(self.domain.y[labeled]).to(self.device)
        if isinstance(X, Items):
            assert self.backbone is not None
            x = self.scaling.of_tensor(X.encode(self.backbone, rows, self.device))
            return Batch(x, y, len(parts[0]), len(parts[1]), None)
        x_ready = as_tensor(*self._scaled(key), self.device, self.dtype)
        batch = Batch(x_ready, y, len(parts[0]), len(parts[1]), key if self.period <= _MOST_KEPT else None)
        return batch if batch.key is None else self._kept.setdefault(key, batch)

    def _parts(self, key: int) -> list[Indices]:
        return [batches[key % len(batches)] for batches in (self.labeled, self.unlabeled)]

    def _scaled(self, key: int) -> tuple[Matrix, Floats | None]:
        def read(key: int) -> tuple[Matrix, Floats | None]:
            return self.scaling(self.domain.X[np.concatenate([self.team.share(part) for part in self._parts(key)])])

        ready = self._coming.pop(key, None)
        if self.worker is not None and self.period > _MOST_KEPT:
            self._coming = {(key + 1) % self.period: self.worker.submit(read, (key + 1) % self.period)}
        return read(key) if ready is None else ready.result()


class Network(nn.Module, ABC):
    """A method's parameters and its loss."""

    team = Team()
    backbones: nn.ModuleList
    source: Projection
    target: Projection

    def __init__(self, model: Any, source: Sample | None, target: Sample) -> None:
        """Untrained, for the estimator `model` and a sample of each domain."""
        super().__init__()
        self.model, self.n_classes = model, len(model.classes_)

    @staticmethod
    def scaling(model: Any, sample: Domain, is_whole: bool, is_fixed: bool) -> InputScaling:
        """For a domain with this sample, which may be the whole of it. Features that a module makes are not fixed."""
        return InputScaling()

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer: ...

    @abstractmethod
    def plain_head(self) -> list[Form]:
        """The steps from the common space to class scores."""

    @abstractmethod
    def forward(self, source: Batch | None, target: Batch, elapsed: Tensor) -> dict[str, Tensor]:
        """The terms of the loss on the joined batch, when this share of the steps has elapsed."""

    def pace(self, elapsed: float) -> float:
        """The share of the learning rate that a step takes, when this share of the steps has elapsed."""
        return 1.0

    def risk(self, logits: Tensor, batch: Batch) -> Tensor:
        """The mean cross-entropy of the batch's labelled rows."""
        total = nn.functional.cross_entropy(logits[: len(batch.y)], batch.y, reduction="sum")
        return self.team.sum(total) / batch.n_labeled


@dataclass
class Trainer:
    """Minimises the sum of a network's terms. Each step is a function of its number and the saved state alone."""

    network: Network
    optimizer: torch.optim.Optimizer
    source: Feed | None
    target: Feed
    steps: int
    seed: int
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_every: int = 50
    fingerprint: str = ""  # of the data and the parameters
    cuda_graph: bool = False

    def run(self, verbose: bool, label: str) -> dict[str, np.ndarray]:
        """Train, and return each term's value at each step."""
        team, device = self.network.team, self.target.device
        names, history, done = self._resume()
        elapsed = torch.zeros((), device=device)
        step_function = self._graphed if self.cuda_graph else self._step
        rates = [group["lr"] for group in self.optimizer.param_groups]
        self.network.train()
        for step in progress(range(done, self.steps), verbose and team.rank == 0, label):
            reseed(self.seed + 1 + step * team.size + team.rank, device)  # for dropout in a user's module
            for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * self.network.pace(step / self.steps)
            names, values = step_function(step, elapsed.fill_(step / self.steps))
            history = values.new_zeros(self.steps, len(names)) if step == 0 else history
            history[step] = values
            if (step + 1) % self.checkpoint_every == 0 or step + 1 == self.steps:
                if not (history.isfinite().all() and all(p.isfinite().all() for p in self.network.parameters())):
                    raise FloatingPointError(f"{label}'s loss overflowed by step {step + 1}. Lower learning_rate.")
                self._save(names, history, step + 1)
        team.average([buffer for buffer in self.network.buffers() if buffer.is_floating_point()])
        self.network.eval()
        table = history.cpu().numpy()
        return {"loss": table.sum(axis=1)} | dict(zip(names, table.T.copy(), strict=True))

    def _step(self, step: int, elapsed: Tensor) -> tuple[list[str], Tensor]:
        self.optimizer.zero_grad()
        terms = self.network(self.source and self.source(step), self.target(step), elapsed)
        values = torch.stack(list(terms.values()))
        values.sum().backward()
        self.network.team.average([p.grad for p in self.network.parameters() if p.grad is not None])
        self.optimizer.step()
        return list(terms), values.detach()

    def _graphed(self, step: int, elapsed: Tensor) -> tuple[list[str], Tensor]:
        """`_step`, which after three warm-up steps on a side stream is captured once and replayed as one launch."""
        self._calls = getattr(self, "_calls", 0) + 1
        if self._calls <= 3:
            main, side = torch.cuda.current_stream(), torch.cuda.Stream()
            side.wait_stream(main)
            with torch.cuda.stream(side):
                result = self._step(step, elapsed)
            main.wait_stream(side)
            return result
        if self._calls == 4:
            self.optimizer.zero_grad()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.Stream()):  # the default one is the first GPU's
                self._captured = self._step(step, elapsed)
            self._replay: Callable[[], None] = graph.replay
        self._replay()
        return self._captured

    def _save(self, names: list[str], history: Tensor, done: int) -> None:
        if self.checkpoint is not None and self.network.team.rank == 0:
            state: dict[str, Any] = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
            state["scalings"] = [[np.asarray(x).tolist() for x in astuple(f.scaling)] for f in self.feeds()]
            with atomic_write(self.checkpoint, binary=True) as file:
                torch.save(state | {"fit": self.fingerprint, "names": names, "history": history, "done": done}, file)

    def _resume(self) -> tuple[list[str], Tensor, int]:
        """Start every process from the first one's checkpoint, or else from its initial weights."""
        team = self.network.team
        state = team.first(self._read() if team.rank == 0 else None)
        if state is None:
            if team.size > 1:
                self.network.load_state_dict(team.first({k: v.cpu() for k, v in self.network.state_dict().items()}))
            self._save([], torch.empty(0), 0)  # so that a path that cannot be written fails now
            return [], torch.empty(0), 0
        if not isinstance(state, dict) or state.get("fit") != self.fingerprint:
            raise ValueError(
                f"{self.checkpoint} is not a checkpoint of this fit, with these data and parameters. "
                "Name another file, or delete it to start again."
            )
        self.network.load_state_dict(state["network"])
        groups = self.optimizer.state_dict()["param_groups"]  # this run's own, which may differ in `capturable`
        self.optimizer.load_state_dict(state["optimizer"] | {"param_groups": groups})
        for feed, (center, spread, bounds) in zip(self.feeds(), state["scalings"], strict=True):
            # A module may start otherwise this time.
            feed.scaling = InputScaling(center and np.array(center), spread, bounds and np.array(bounds))
        return state["names"], state["history"].to(self.target.device), state["done"]

    def feeds(self) -> list[Feed]:
        return [feed for feed in (self.source, self.target) if feed]

    def _read(self) -> Any:
        if self.checkpoint is None or not os.path.exists(self.checkpoint):
            return None
        try:
            return torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, OSError):
            return "unreadable"


def adam(
    network: Network, rate: float, weight_decay: float, backbone_rate: float = 0, capturable: bool = False
) -> torch.optim.Adam:
    """Adam, with an L2 penalty on our own weight matrices. A user's modules get their own rate, and no penalty."""
    ours = [p for name, p in network.named_parameters() if not name.startswith("backbones.")]
    groups: list[dict[str, Any]] = [
        {"params": [p for p in ours if p.ndim > 1], "weight_decay": float(weight_decay)},
        {"params": [p for p in ours if p.ndim == 1]},
        {"params": [p for p in network.backbones.parameters() if p.requires_grad], "lr": float(backbone_rate)},
    ]
    groups = [group for group in groups if group["params"]]
    return torch.optim.Adam(groups, float(rate), fused=True, capturable=bool(capturable))  # a checkpoint is plain data

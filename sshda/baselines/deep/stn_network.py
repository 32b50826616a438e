"""STN's parameters and its loss."""

from typing import Any

import torch
from torch import Tensor

from sshda.baselines.deep.shared_network import SharedHeadNetwork
from sshda.neural.ops import class_sums, mean_distances, soft_class_sums
from sshda.neural.training import Batch, Sample, adam


def _truncated_normal(rows: int, columns: int) -> Tensor:
    return torch.nn.init.trunc_normal_(torch.empty(rows, columns), std=0.01, a=-0.02, b=0.02)


class STNNetwork(SharedHeadNetwork):
    def __init__(self, model: Any, source: Sample, target: Sample) -> None:
        super().__init__(model, source, target, _truncated_normal)

    def optimizer(self) -> torch.optim.Optimizer:
        return adam(self, self.model.learning_rate, self.model.weight_decay)

    def forward(self, source: Any, target: Batch, elapsed: Tensor) -> dict[str, Tensor]:
        z_source, z = self.source(source.x), self.target(target.x)
        logits, n, C = self.logits(z), len(target.y), self.n_classes
        pooled = torch.cat([self.logits(z_source), logits[:n]])
        soft_labels = torch.cat([torch.eye(C, device=z.device)[target.y], elapsed * logits[n:].softmax(dim=1)])
        source_table = class_sums(z_source, source.y, C, deterministic=True)
        return {
            "risk": torch.nn.functional.cross_entropy(pooled, torch.cat([source.y, target.y])),
            "alignment": self.model.beta * mean_distances(source_table, soft_class_sums(z, soft_labels)).sum(),
        }

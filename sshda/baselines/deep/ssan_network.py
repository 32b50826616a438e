"""SSAN's parameters and its losses."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sshda.baselines.deep.shared_network import SharedHeadNetwork
from sshda.neural.layers import dense_layers
from sshda.neural.ops import class_sums, mean_distances
from sshda.neural.training import Batch, Sample

_LONGEST_GRADIENT, _COOLDOWN = 1.0, 0.2


def _agreed_labels(z: Tensor, logits: Tensor, table: Tensor) -> Tensor:
    """The head's label where the table's mean of the highest cosine has it too, and else -1."""
    labels = logits.argmax(dim=1)
    return labels.where(labels == (z @ functional.normalize(table[:-1, :-1]).T).argmax(dim=1), -1)


def _centroid_loss(source: Tensor, target: Tensor) -> Tensor:
    """The pooled mean lies between the other two, so all three squared distances are multiples of one."""
    share = (source[:-1, -1] / (source[:-1, -1] + target[:-1, -1])).detach()
    return ((1 + share**2 + (1 - share) ** 2) * mean_distances(source, target)[:-1]).sum()


class SSANNetwork(SharedHeadNetwork):
    def __init__(self, model: Any, source: Sample, target: Sample) -> None:
        def normal(rows: int, columns: int) -> Tensor:
            return model.initial_deviation * torch.randn(rows, columns)

        super().__init__(model, source, target, normal)
        (self.discriminator,) = dense_layers([model.n_components, 1], normal)

    def optimizer(self) -> torch.optim.Optimizer:
        rate, decay, parameters = self.model.learning_rate, self.model.weight_decay, list(self.parameters())
        optimizer = torch.optim.SGD(parameters, rate, 0.9, weight_decay=decay, nesterov=True, fused=True)

        def clip(*_: Any) -> None:
            torch.nn.utils.clip_grad_norm_(parameters, _LONGEST_GRADIENT, foreach=True)

        if self.model.steady:
            optimizer.register_step_pre_hook(clip)
        return optimizer

    def pace(self, elapsed: float) -> float:
        return min(1, (1 - elapsed) / _COOLDOWN) if self.model.steady else 1

    def forward(self, source: Any, target: Batch, elapsed: Tensor) -> dict[str, Tensor]:
        model, n = self.model, len(target.y)
        z_source, z = self.source(source.x), self.target(target.x)
        source_logits, logits = self.logits(z_source), self.logits(z)

        def sums(rows: Tensor, labels: Tensor) -> Tensor:
            return class_sums(rows, labels, self.n_classes, deterministic=True)

        def means(rows: Tensor, labels: Tensor) -> Tensor:
            table = sums(rows, labels)[:-1]
            return table[:, :-1] / table[:, -1:].clamp(min=1)

        soft_labels = means((source_logits / model.softening).softmax(dim=1), source.y)
        soft_risk = -(soft_labels * means((logits[:n].softmax(dim=1) + 1e-5).log(), target.y)).sum()

        source_table, labeled_table = sums(z_source, source.y), sums(z[:n], target.y)
        accepted = sums(z[n:], _agreed_labels(z[n:], logits[n:], source_table + labeled_table))

        reversal = (5 * elapsed).tanh()  # 2 / (1 + exp(−10 t/T)) − 1
        guesses = torch.cat([self._domain_logits(rows, reversal) for rows in (z_source, z)])
        is_source = (torch.arange(len(guesses), device=z.device) < len(z_source)).to(z.dtype)
        domain = functional.binary_cross_entropy_with_logits(guesses, is_source)
        return {
            "risk": self.risk(source_logits, source) + (1 - model.alpha) * self.risk(logits, target),
            "soft_risk": model.alpha * soft_risk,
            "centroids": model.beta * _centroid_loss(source_table, labeled_table + accepted),
            "domain": model.gamma * domain,
        }

    def _domain_logits(self, z: Tensor, reversal: Tensor) -> Tensor:
        """The discriminator's, whose gradient reaches `z` multiplied by −`reversal`."""
        opposed = z @ (-reversal * self.discriminator.weight.detach()[:, 0])
        return self.discriminator(z.detach())[:, 0] + (opposed - opposed.detach())

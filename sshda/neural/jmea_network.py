"""JMEA's parameters and its four losses. Equation numbers are those of Fang et al. (2023)."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sshda.domain import Domain
from sshda.neural.inputs import InputScaling, as_tensor, product
from sshda.neural.layers import Dense, Projection, array
from sshda.neural.ops import class_sums, mean_distances
from sshda.neural.standardizing import robust_scaling
from sshda.neural.training import Batch, Network, Sample, adam
from sshda.predictors.composition import Form
from sshda.predictors.layers import Affine

LOGIT_SCALE = 8.0
NEIGHBOR_VOTE = 0.7
SIZE_DRIFT = 0.2  # the unevenness that wrong pseudo-labels alone can give to equal classes


class JMEANetwork(Network):
    """Two projections and two heads. The heads are one layer: h is its first C columns, and h* the rest."""

    basis: Tensor

    def __init__(self, model: Any, source: Sample | None, target: Sample) -> None:
        super().__init__(model, source, target)
        self.target = _projection(target, model._hidden_width(target.rows.shape[1]), model.n_components)
        self.head = Dense(0.01 * torch.randn(model.n_components, 2 * self.n_classes))
        if source is not None:
            self.source = _projection(source, model._hidden_width(source.rows.shape[1]), model.n_components)
        self.register_buffer("basis", torch.linalg.qr(self.target.first.weight.detach()).Q.contiguous())
        self._neighbors: dict[int | None, Tensor] = {}

    @staticmethod
    def scaling(model: Any, sample: Domain, is_whole: bool, is_fixed: bool) -> InputScaling:
        return robust_scaling(sample, bounded=is_fixed)

    def optimizer(self) -> torch.optim.Optimizer:
        model = self.model
        return adam(self, model.learning_rate, model.weight_decay, model.backbone_learning_rate, model.cuda_graph)

    def forward(self, source: Batch | None, target: Batch, elapsed: Tensor) -> dict[str, Tensor]:
        model, n = self.model, len(target.y)
        z = self.target(target.x)
        logits = self.logits(z)
        terms = {"target_risk": model.target_risk * self.risk(logits[:, 0], target)}
        if source is not None:
            z_source = self.source(source.x)
            risks = self.risk(self.logits(z_source)[:, 1], source) + self.risk(logits[:, 1], target)
            terms["joint_risk"] = model.joint_risk * risks
        if not model._uses_unlabeled(source is not None):
            return terms

        labels, confidence = self.pseudo_labels(logits, target, elapsed)
        labeled = self.table(z[:n], target.y)

        def taught_by(head: int) -> Tensor:
            return self.table(z[n:], labels[:, head], confidence[:, head])

        ramp = 1 if model.literal else 2 * elapsed
        if source is not None:  # (36) + (41)
            both = labeled + taught_by(0 if model.co_teaching else 1)
            distances = mean_distances(self.table(z_source, source.y), both)
            distance = distances.sum() if model.literal else 10 * distances[:-1].mean()
            terms["source_alignment"] = model.rho * ramp * distance
        unlabeled = taught_by(1 if model.co_teaching and source is not None else 0)
        if model.literal:  # (39) + (42)
            distance = mean_distances(labeled, unlabeled).sum()
        else:
            distance = 10 * _class_weights(unlabeled) @ mean_distances(labeled.detach(), unlabeled)[:-1]
        terms["target_alignment"] = model.rho_lambda * ramp * distance
        return terms

    def risk(self, logits: Tensor, batch: Batch) -> Tensor:
        """The mean over classes of their labelled rows' mean cross-entropy, unless the model is `literal`."""
        if self.model.literal:
            return super().risk(logits, batch)
        losses = functional.cross_entropy(logits[: len(batch.y)], batch.y, reduction="none")
        sums, counts = self.table(losses[:, None], batch.y)[:-1].unbind(dim=1)
        return (sums / counts.detach().clamp(min=1)).sum() / (counts > 0).sum()

    def logits(self, z: Tensor) -> Tensor:
        """Of shape (rows, 2 heads, classes)."""
        return LOGIT_SCALE * self.head(z).unflatten(1, (2, self.n_classes))

    def table(self, z: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
        return self.team.sum(class_sums(z, labels, self.n_classes, weights, deterministic=True))

    def pseudo_labels(self, logits: Tensor, batch: Batch, elapsed: Tensor) -> tuple[Tensor, Tensor]:
        """Each head's label for each unlabelled row, -1 outside its top k of the joined batch; and its probability."""
        probabilities = logits[len(batch.y) :].softmax(dim=2)
        if batch.n_unlabeled == 0:
            return batch.y.new_empty(0, 2), probabilities.sum(dim=2)
        with torch.no_grad():
            votes = probabilities
            if self.model.n_neighbors and (neighbors := self.neighbors(batch)).shape[1]:
                known = torch.zeros_like(logits[: len(batch.y)]).scatter_(2, batch.y[:, None, None].expand(-1, 2, 1), 1)
                voters = self._joined(known, probabilities, batch).flatten(1)
                heard = functional.embedding_bag(neighbors, voters, mode="mean").view_as(votes)
                votes = votes.lerp(heard, NEIGHBOR_VOTE)
            labels = votes.argmax(dim=2, keepdim=True)
        confidence = probabilities.gather(2, labels)[:, :, 0]
        # k stays a tensor, so that a GPU need not report to the host.
        k = ((elapsed + self.model.initial_share) * batch.n_unlabeled).long().clamp(1, batch.n_unlabeled)
        ranked = self.team.joined(confidence, batch.n_unlabeled).sort(dim=0, descending=True).values
        return labels[:, :, 0].where(confidence >= ranked.index_select(0, k[None] - 1), -1), confidence

    def neighbors(self, batch: Batch) -> Tensor:
        """For each unlabelled row, its nearest rows in the joined batch, by cosine within the fixed `basis`."""
        if batch.key is None or batch.key not in self._neighbors:
            count = min(self.model.n_neighbors, (batch.n_labeled + batch.n_unlabeled) // (2 * self.n_classes))
            n, sketch = len(batch.y), functional.normalize(product(batch.x, self.basis))
            similarities = sketch[n:] @ self._joined(sketch[:n], sketch[n:], batch).T
            own = self.team.share(torch.arange(batch.n_unlabeled, device=sketch.device)) + batch.n_labeled
            self._neighbors[batch.key] = similarities.scatter_(1, own[:, None], -2).topk(count).indices
        return self._neighbors[batch.key]

    def plain_head(self) -> list[Form]:
        return [Affine(*(array(LOGIT_SCALE * each[..., : self.n_classes]) for each in self.head.parameters()))]

    def _joined(self, labeled: Tensor, unlabeled: Tensor, batch: Batch) -> Tensor:
        return torch.cat([self.team.joined(labeled, batch.n_labeled), self.team.joined(unlabeled, batch.n_unlabeled)])


def _class_weights(table: Tensor) -> Tensor:
    """Each class's share of the alignment, from the sizes of the pseudo-labelled classes.

    With equal shares, a row of a small class is pulled harder than one of a large class, which evens the classes out.
    That corrects drift, but swells a class that is truly rare. So shares follow sizes as far as those exceed drift.
    """
    sizes = table[:-1, -1].detach() + 1
    unevenness = (sizes / sizes.mean()).var(correction=0) / (len(sizes) - 1)  # 1 if one class has every row
    weights = sizes ** (unevenness**2 / (unevenness**2 + SIZE_DRIFT**2))
    return weights / weights.sum()


def _projection(sample: Sample, hidden_width: int, n_components: int) -> Projection:
    """Small first weights, XᵀX times noise, which lie mostly along the rows' principal directions."""
    x = as_tensor(sample.rows, sample.offset, torch.device("cpu"), torch.float32)
    noise = torch.randn(sample.rows.shape[1], hidden_width, requires_grad=True)
    (weight,) = torch.autograd.grad(product(x, noise).square().sum(), noise)  # 2 XᵀX noise, dense or sparse
    weight = functional.normalize(weight.flatten(), dim=0).view_as(weight)
    weight *= 0.02 / product(x, weight).square().mean().sqrt().clamp(min=1e-12)
    second = 0.2 / hidden_width**0.5 * torch.randn(hidden_width, n_components)
    return Projection(Dense(weight), Dense(second), rectified=False)

"""SSAN, the simultaneous semantic alignment network."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from sshda.base import FRACTION, NON_NEGATIVE, POSITIVE
from sshda.baselines.deep.shared_head import SharedHeadClassifier, SharedHeadNetwork
from sshda.domain import Matrix
from sshda.neural.layers import dense_layers
from sshda.neural.ops import class_sums, mean_distances
from sshda.neural.training import Batch


class SSAN(SharedHeadClassifier):
    """The simultaneous semantic alignment network of Li et al. (2020).

    STN's encoders and head, trained by SGD with Nesterov momentum on

        CE_source + (1 − α) CE_labelled + α L_soft + β L_centroids + γ L_domain.

    L_soft asks labelled target rows for their class's mean source prediction, softened by a temperature. L_centroids
    joins each class's source, target and pooled means, with the unlabelled rows on which the head and the nearest
    mean agree. L_domain is a discriminator's loss, whose gradient is reversed for the encoders. The result is the last
    step's; the authors report the best step's, which takes the hidden labels. A step costs as much as STN's.

    Parameters
    ----------
    alpha : float, default=0.1
    beta : float, default=0.004
    gamma : float, default=0.1
    softening : float, default=5
        The temperature of the source's predictions in L_soft.
    initial_deviation : float, default=0.01
        Of the normal from which all parameters start. From the authors' value, the loss can stall for a hundred steps.
    learning_rate : float, default=0.1
    max_iter : int, default=3000
    n_components, hidden_width, weight_decay, batch_size, precision, device, random_state, n_jobs, verbose
        As for `STN`.

    References
    ----------
    S. Li, B. Xie, J. Wu, Y. Zhao, C. H. Liu, Z. Ding. Simultaneous semantic alignment network for heterogeneous
    domain adaptation. ACM Multimedia, 2020.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[1, 0, 0], [0, 1, 1]], ["a", "b"])
    >>> SSAN(max_iter=200).fit([[1, 0], [0, 1], [1, 9]], ["a", "b", None], source=source).transduction_.tolist()
    ['a', 'b', 'b']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = SharedHeadClassifier._parameter_constraints | {
        "alpha": [FRACTION],
        "beta": [NON_NEGATIVE],
        "gamma": [NON_NEGATIVE],
        "softening": [POSITIVE],
        "initial_deviation": [POSITIVE],
    }

    def __init__(
        self,
        *,
        alpha: float = 0.1,
        beta: float = 0.004,
        gamma: float = 0.1,
        softening: float = 5.0,
        initial_deviation: float = 0.01,
        n_components: int = 256,
        hidden_width: int | None = None,
        learning_rate: float = 0.1,
        weight_decay: float = 0.001,
        max_iter: int = 3000,
        batch_size: int | None = None,
        precision: str = "float32",
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.softening = softening
        self.initial_deviation = initial_deviation
        self.n_components = n_components
        self.hidden_width = hidden_width
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.precision = precision
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _network(self, source: Matrix, target: Matrix) -> "_Network":
        return _Network(self, source.shape[1], target.shape[1])

    def _optimizer(self, network: Any) -> torch.optim.Optimizer:
        return torch.optim.SGD(
            network.parameters(), self.learning_rate, 0.9, weight_decay=self.weight_decay, nesterov=True, fused=True
        )

    def _uses_unlabeled(self, has_source: bool) -> bool:
        return self.beta > 0 or self.gamma > 0


def _agreed_labels(z: Tensor, logits: Tensor, table: Tensor) -> Tensor:
    """The head's label where the table's mean of the highest cosine has it too, and else -1."""
    labels = logits.argmax(dim=1)
    return labels.where(labels == (z @ functional.normalize(table[:-1, :-1]).T).argmax(dim=1), -1)


def _centroid_loss(source: Tensor, target: Tensor) -> Tensor:
    """The pooled mean lies between the other two, so all three squared distances are multiples of one."""
    share = (source[:-1, -1] / (source[:-1, -1] + target[:-1, -1])).detach()
    return ((1 + share**2 + (1 - share) ** 2) * mean_distances(source, target)[:-1]).sum()


class _Network(SharedHeadNetwork):
    def __init__(self, model: SSAN, source_width: int, target_width: int) -> None:
        def normal(rows: int, columns: int) -> Tensor:
            return model.initial_deviation * torch.randn(rows, columns)

        super().__init__(model, source_width, target_width, normal)
        (self.discriminator,) = dense_layers([model.n_components, 1], normal)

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

        both = torch.cat([z_source, z])
        reversed_rows = both.detach() - (5 * elapsed).tanh() * (both - both.detach())  # 2 / (1 + exp(−10 t/T)) − 1
        is_source = (torch.arange(len(both), device=z.device) < len(z_source)).to(z.dtype)
        domain = functional.binary_cross_entropy_with_logits(self.discriminator(reversed_rows)[:, 0], is_source)
        return {
            "risk": self.risk(source_logits, source) + (1 - model.alpha) * self.risk(logits, target),
            "soft_risk": model.alpha * soft_risk,
            "centroids": model.beta * _centroid_loss(source_table, labeled_table + accepted),
            "domain": model.gamma * domain,
        }

"""STN, the soft transfer network."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from sshda.base import NON_NEGATIVE
from sshda.baselines.deep.shared_head import SharedHeadClassifier, SharedHeadNetwork
from sshda.domain import Matrix
from sshda.neural.ops import class_sums, mean_distances, soft_class_sums
from sshda.neural.training import Batch, adam


class STN(SharedHeadClassifier):
    """The soft transfer network of Yao et al. (2019).

    Two encoders map unit rows to unit vectors z, which one head classifies. At step t of T, Adam descends on

        CE + β (‖mean z_source − mean z_target‖² + Σ_c ‖m_source,c − m_target,c‖²) + (weight_decay / 2) Σ ‖W‖²,

    where CE pools all labelled rows, and an unlabelled row counts in m_target,c with weight (t / T) p(c | x).
    A step takes about 6 n h (d + n_components) operations for n rows of d features and h hidden units, and the
    weights take 16 d h bytes.

    Parameters
    ----------
    beta : float, default=0.001
    n_components : int, default=256
    hidden_width : int, optional
        By default halfway between a domain's width and `n_components`. Less is much cheaper, but another model.
    learning_rate, weight_decay : float, default=0.001
    max_iter : int, default=300
    batch_size : int, optional
        The most source rows, and the most unlabelled rows, in a step. None means 2,048.
    precision : {"float32", "bfloat16", "auto"}, default="float32"
        As for `sshda.JMEA`, like `device`, `random_state`, `n_jobs` and `verbose`.

    References
    ----------
    Y. Yao, Y. Zhang, X. Li, Y. Ye. Heterogeneous domain adaptation via soft transfer network. ACM Multimedia, 2019.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[1, 0, 0], [0, 1, 1]], ["a", "b"])
    >>> STN(max_iter=50).fit([[1, 0], [0, 1], [1, 9]], ["a", "b", None], source=source).transduction_.tolist()
    ['a', 'b', 'b']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = SharedHeadClassifier._parameter_constraints | {
        "beta": [NON_NEGATIVE]
    }

    def __init__(
        self,
        *,
        beta: float = 0.001,
        n_components: int = 256,
        hidden_width: int | None = None,
        learning_rate: float = 0.001,
        weight_decay: float = 0.001,
        max_iter: int = 300,
        batch_size: int | None = None,
        precision: str = "float32",
        device: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.beta = beta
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
        return _Network(self, source.shape[1], target.shape[1], _truncated_normal)

    def _optimizer(self, network: Any) -> torch.optim.Optimizer:
        return adam(network, self.learning_rate, self.weight_decay)

    def _uses_unlabeled(self, has_source: bool) -> bool:
        return self.beta > 0


def _truncated_normal(rows: int, columns: int) -> Tensor:
    return torch.nn.init.trunc_normal_(torch.empty(rows, columns), std=0.01, a=-0.02, b=0.02)


class _Network(SharedHeadNetwork):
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

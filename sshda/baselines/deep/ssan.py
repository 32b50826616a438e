"""SSAN, the simultaneous semantic alignment network."""

from typing import TYPE_CHECKING, Any, ClassVar

from sshda.base import FRACTION, NON_NEGATIVE, POSITIVE
from sshda.baselines.deep.shared_head import SharedHeadClassifier

if TYPE_CHECKING:
    from sshda.neural.training import Network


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
    max_iter : int, default=1000
    steady : bool, default=True
        Clip the gradient's norm to 1, and lower the rate to 0 over the last fifth of the steps. Otherwise the loss
        spikes now and then, and the last step may fall in a spike. The authors take 3,000 steps, and do neither.
    n_components, hidden_width, row_span, weight_decay, batch_size, precision, device, random_state, n_jobs, verbose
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
        "steady": ["boolean"],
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
        row_span: bool = True,
        learning_rate: float = 0.1,
        weight_decay: float = 0.001,
        max_iter: int = 1000,
        steady: bool = True,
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
        self.row_span = row_span
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.steady = steady
        self.batch_size = batch_size
        self.precision = precision
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _network_type(self) -> "type[Network]":
        from sshda.baselines.deep.ssan_network import SSANNetwork

        return SSANNetwork

    def _uses_unlabeled(self, has_source: bool) -> bool:
        return self.beta > 0 or self.gamma > 0

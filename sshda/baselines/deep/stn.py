"""STN, the soft transfer network."""

from typing import TYPE_CHECKING, Any, ClassVar

from sshda.base import NON_NEGATIVE
from sshda.baselines.deep.shared_head import SharedHeadClassifier

if TYPE_CHECKING:
    from sshda.neural.training import Network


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
    row_span : bool, default=True
        Train the first layer of a domain that has fewer rows than features, and at most 2,048, in a basis of those
        rows, so that d is n. The objective and its minima are the same. So is the path of SGD, but not that of Adam.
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
        row_span: bool = True,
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
        self.row_span = row_span
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.precision = precision
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _network_type(self) -> "type[Network]":
        from sshda.baselines.deep.stn_network import STNNetwork

        return STNNetwork

    def _uses_unlabeled(self, has_source: bool) -> bool:
        return self.beta > 0

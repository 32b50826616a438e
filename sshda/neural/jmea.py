"""JMEA, joint mean embedding alignment."""

import os
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

from sklearn.utils._param_validation import HasMethods, Interval

from sshda.base import COUNT, FRACTION, NON_NEGATIVE
from sshda.neural.base import NeuralClassifier

if TYPE_CHECKING:
    from torch import nn

    from sshda.neural.training import Network

_MODULE = HasMethods(["forward", "parameters"])


class JMEA(NeuralClassifier):
    """Joint mean embedding alignment, the neural method of Fang et al. (2023).

    Encoders T_s and T_t map the domains to unit vectors in one space, where a head h* classifies both domains and a
    head h the target. With R the cross-entropy on labelled rows, Adam descends on

        joint_risk (R_s(h*) + R_t(h*)) + target_risk R_t(h)
            + rho D(source, target) + rho_lambda D(labelled, unlabelled),

    where D sums the squared distances between class means. Unlabelled rows enter each D under the other head's most
    confident pseudo-labels. h predicts. With `source=None` only the terms of h remain, and it teaches itself.

    A step on b rows of d features takes about 4 b d `hidden_width` operations. Memory is that of a batch and the
    weights, and then of the class probabilities. The defaults depart from the paper; docs/jmea.md lists how.

    Parameters
    ----------
    rho : float, default=0.001
        The weight of aligning the source with the target.
    rho_lambda : float, default=0.1
        The weight of aligning unlabelled with labelled target rows.
    joint_risk, target_risk : float, default=2 and 1
    initial_share : float, default=0.5
        At step t of T, each head selects its initial_share + t / T most confident rows. 1 selects all.
    co_teaching : bool, default=True
        False gives each branch its own head's pseudo-labels.
    n_neighbors : int, default=5
        A row's nearest rows in its batch vote on its pseudo-label. 0 leaves it to the head alone, as in the paper.
    literal : bool, default=False
        Use the two D exactly as the paper writes them. It needs a smaller `rho_lambda`: 0.001 to 0.02.
    n_components : int, default=64
        The width of the common space.
    hidden_width : int or None, default=128
        None is halfway between a domain's width and `n_components`.
    learning_rate : float, default=0.003
    weight_decay : float, default=0.001
    max_iter : int, optional
        The number of steps. By default 80, or one pass over the larger domain if that takes more.
    batch_size : int, optional
        The most source rows, and the most unlabelled rows, in a step of all processes together. Every step also holds
        all labelled target rows. By default 2,048, or 32 with an encoder module.
    source_encoder, target_encoder : torch.nn.Module, optional
        A copy of it is trained in front of that domain's layers, and the domain's X is a Dataset or sequence of raw
        items. It takes a collated batch, and returns a tensor with a row of features for each item.
    backbone_learning_rate : float, default=2e-5
        For those modules. The default suits pretrained ones.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        The type of the first layer's products in training. "auto" is bfloat16 on a CPU with AVX-512 BF16. Weights,
        losses and predictions are always float32.
    device : str, default="auto"
        "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one.
    cuda_graph : bool, default=False
        Replay each step as one CUDA graph. It needs dense arrays that fit one batch, and has not run on a GPU yet.
    distributed : bool, default=True
        Under torchrun or an initialised process group, share each batch among all processes, each of which must call
        `fit` with the same data.
    checkpoint : path, optional
        A file that is saved every `checkpoint_every` steps. The same fit, with the same integer `random_state`,
        resumes from it to the same result.
    checkpoint_every : int, default=50
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        The most threads. None means all cores.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    history_ : dict of ndarray of shape (n_iter_,)
        The "loss" at each step, and its weighted terms.
    n_iter_ : int
    target_encoder_, source_encoder_ : Encoder
        Each domain's scaling and layers as NumPy arrays; its `backbone` is the trained copy of a module.
    head_ : (ndarray, ndarray)
        The weight and bias of h.

    References
    ----------
    Z. Fang, J. Lu, F. Liu, G. Zhang. Semi-supervised heterogeneous domain adaptation: theory and algorithms.
    IEEE Transactions on Pattern Analysis and Machine Intelligence, 2023.

    Examples
    --------
    >>> from sshda import Source
    >>> source = Source([[1, 0, 0], [0, 1, 1]], ["a", "b"])
    >>> model = JMEA().fit([[0, 0], [9, 9], [1, 0], [8, 9]], ["a", "b", None, None], source=source)
    >>> model.transduction_.tolist(), model.transform([[2, 1]]).shape
    (['a', 'b', 'a', 'b'], (1, 64))
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = NeuralClassifier._parameter_constraints | {
        **{name: [NON_NEGATIVE] for name in ("rho", "rho_lambda", "joint_risk", "target_risk")},
        **{name: ["boolean"] for name in ("co_teaching", "literal", "cuda_graph", "distributed")},
        "initial_share": [FRACTION],
        "n_neighbors": [Interval(Integral, 0, None, closed="left")],
        "max_iter": [COUNT, None],
        "source_encoder": [_MODULE, None],
        "target_encoder": [_MODULE, None],
        "backbone_learning_rate": [NON_NEGATIVE],
        "checkpoint": [str, os.PathLike, None],
        "checkpoint_every": [COUNT],
    }
    _fits_without_source = True

    def __init__(
        self,
        *,
        rho: float = 0.001,
        rho_lambda: float = 0.1,
        joint_risk: float = 2.0,
        target_risk: float = 1.0,
        initial_share: float = 0.5,
        co_teaching: bool = True,
        n_neighbors: int = 5,
        literal: bool = False,
        n_components: int = 64,
        hidden_width: int | None = 128,
        learning_rate: float = 0.003,
        weight_decay: float = 0.001,
        max_iter: int | None = None,
        batch_size: int | None = None,
        source_encoder: "nn.Module | None" = None,
        target_encoder: "nn.Module | None" = None,
        backbone_learning_rate: float = 2e-5,
        precision: str = "auto",
        device: str = "auto",
        cuda_graph: bool = False,
        distributed: bool = True,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: int = 50,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.rho = rho
        self.rho_lambda = rho_lambda
        self.joint_risk = joint_risk
        self.target_risk = target_risk
        self.initial_share = initial_share
        self.co_teaching = co_teaching
        self.n_neighbors = n_neighbors
        self.literal = literal
        self.n_components = n_components
        self.hidden_width = hidden_width
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.source_encoder = source_encoder
        self.target_encoder = target_encoder
        self.backbone_learning_rate = backbone_learning_rate
        self.precision = precision
        self.device = device
        self.cuda_graph = cuda_graph
        self.distributed = distributed
        self.checkpoint = checkpoint
        self.checkpoint_every = checkpoint_every
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _uses_unlabeled(self, has_source: bool) -> bool:
        return self.rho_lambda > 0 or (has_source and self.rho > 0)

    def _steps(self, period: int) -> int:
        return self.max_iter or max(80, period)

    def _network_type(self) -> "type[Network]":
        from sshda.neural.jmea_network import JMEANetwork

        return JMEANetwork

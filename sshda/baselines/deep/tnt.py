"""TNT, transfer neural trees."""

from typing import Any, ClassVar

from sshda.base import COUNT, HDAClassifier
from sshda.domain import Domain, Floats
from sshda.neural import require_torch
from sshda.neural.base import COMMON_CONSTRAINTS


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
        require_torch()
        from sshda.baselines.deep.tnt_network import train

        self.predictor_, self.history_ = train(self, target, sources[0])
        self.n_iter_ = self.max_iter
        return self._scores(target.X)

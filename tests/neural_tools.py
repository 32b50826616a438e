"""Access to a neural method's network before it is trained."""

import torch

from sshda.neural.fitting import make_trainer
from sshda.validation import check_source, check_target


def untrained(model, problem, trainer=False):
    """The network and the first source and target batches; or the trainer that holds them."""
    target, model.classes_ = check_target(problem.X, problem.y)
    with torch.random.fork_rng([]):
        made = make_trainer(
            model, target, check_source(problem.source, problem.source.X, model.classes_), torch.device("cpu")
        )
    return made if trainer else (made.network, made.source(0), made.target(0))

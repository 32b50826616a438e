"""One scoring function for fitted and new rows."""

from sshda.auto.experts import joined
from sshda.auto.preparation import Stage
from sshda.auto.solution import Solution
from sshda.domain import Floats
from sshda.predictors.composition import Chain, Form, Sum
from sshda.predictors.layers import Affine

NEGLIGIBLE_WEIGHT = 0.01


def fit_readout(solution: Solution) -> tuple[Form, Floats]:
    """The predictor, and its scores of the unlabelled prepared rows among others.

    The mixture saw those rows smoothed. A new row brings its own share of that, and its neighbours bring the rest.
    """
    prepared = solution.problem.prepared
    graph, last, settings, weight = solution.graph, solution.last, prepared.job.settings, solution.cluster_weight
    own = Affine(weight * settings.own_share * last.slopes, solution.offsets)
    remainder = weight * (graph.smoothed @ last.slopes + last.intercepts + last.votes) - graph.Z @ own.weights
    votes, voted = graph.vote(remainder, settings)
    scores = own(graph.Z) + voted

    branches: list[tuple[Stage, Form]] = [("components", Chain([graph.directions, Sum([own, votes])]))]
    for expert, say in zip(solution.problem.experts, solution.weights.tolist(), strict=True):
        if say > NEGLIGIBLE_WEIGHT:
            branches.append(expert.weighted(say))
            scores += say * expert.scores
    return joined(branches, prepared), scores

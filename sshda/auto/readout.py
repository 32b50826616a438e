"""One scoring function for fitted and new rows."""

import numpy as np

from sshda.auto.embedding import BLOCK_ROWS
from sshda.auto.mixture import Mixture, Round
from sshda.auto.preparation import Prepared
from sshda.domain import Floats
from sshda.predictors.composition import Chain, Form, InBlocks, Part, Sum
from sshda.predictors.layers import Affine
from sshda.predictors.neighbors import NeighborVotes
from sshda.predictors.scaling import UnitRows, Weighted


def fit_readout(prepared: Prepared, mixture: Mixture, last: Round) -> tuple[Form, Floats]:
    """The predictor, and its scores of the prepared rows.

    The mixture saw those rows smoothed. A new row brings its own share of that, and its neighbours bring the rest.
    """
    (Z, supervised), settings, rank = prepared.embedded, mixture.settings, prepared.embedding.rank
    own = Affine(settings.own_share * last.slopes)
    remainder = mixture.Z @ last.slopes - own(Z) + last.votes + last.offsets
    votes = NeighborVotes(Z, remainder, settings.neighbors, settings.rank_decay)
    ridge = Weighted(np.full(supervised.shape[1], last.supervision, np.float32))

    branches: list[Form] = [Chain([Part(0, rank), UnitRows(), Sum([own, votes])]), Chain([Part(rank, None), ridge])]
    predictor = InBlocks(Chain([*prepared.embedding.steps, Sum(branches)]), BLOCK_ROWS)
    return predictor, own(Z) + ridge(supervised) + votes.given(np.c_[np.arange(len(Z)), prepared.neighbors])

"""What is found out about a link: a record for the user, and a guess at the target's classes for the solver."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sshda.auto.learners import fit_discriminant
from sshda.auto.preparation import Positions, Prepared, Stage
from sshda.domain import Floats
from sshda.predictors.chances import Softmax
from sshda.predictors.composition import Chain, Form

KINDS = ("geometry", "columns", "pairs", "shares")
SOFTENING = 0.6  # of a discriminant's scores, which are too sure of themselves


@dataclass(frozen=True)
class Link:
    """One way in which a source is tied to the target, or was found not to be.

    Attributes
    ----------
    kind : {"geometry", "columns", "pairs", "shares"}
    trust : float
        From 0, at which the link has no part in the result, to 1.
    finding : str
        The evidence, in plain words.
    """

    kind: str
    trust: float
    finding: str

    def __str__(self) -> str:
        verdict = f"trusted {self.trust:.0%}" if self.trust else "not used"
        return f"{self.kind} ({verdict}): {self.finding}"


class Guess(NamedTuple):
    """What a link makes of the target's rows, with next to no help from their labels."""

    form: Form  # gives chances among equal classes
    stage: Stage
    chances: Floats  # of the prepared rows
    known: NDArray[np.bool_]  # the classes that it can recognise
    presence: Floats  # each class's estimated share of the target, over its share of the source
    plausibility: float  # the log odds that the link is real, before the labels are consulted
    finding: str
    most_accuracy: float = 1.0  # that it can have, whatever the labels suggest


class Lead(NamedTuple):
    """A link as it was judged. Without trust, it has no guess."""

    link: Link
    guess: Guess | None = None
    mixing: Any = None  # from the guess's classes to the target's: a sparse matrix that blurs the misnamed ones
    reliability: float = 0.0  # the share of its guesses that the labels bear out
    is_real: bool = False  # even if it is of no use
    is_misnamed: bool = False  # whether the source's class names are in doubt, and with them its other links


def refused(kind: str, finding: str) -> Lead:
    return Lead(Link(kind, 0.0, finding))


def distilled(target: Prepared, rows: Positions, memberships: Floats, view: tuple[int, float]) -> Form:
    """From the target's components to chances among equal classes, as learnt from what a link says of some `rows`."""
    directions = target.embedding.directions(*view)
    learnt = fit_discriminant(directions(target.components[rows]), memberships, softening=SOFTENING)
    return Chain([directions, learnt, Softmax()])

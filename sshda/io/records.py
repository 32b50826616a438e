"""The only classes that a saved model may name. Their names and fields are part of the format."""

from importlib import import_module
from typing import Any

_BY_MODULE = {
    "sshda.auto.confidence": ("EstimatedAccuracy",),
    "sshda.auto.links.link": ("Link",),
    "sshda.predictors.chances": ("Log", "Placed", "Softmax"),
    "sshda.predictors.composition": ("Chain", "InBlocks", "Part", "Sum"),
    "sshda.predictors.decisions": ("BestOfClass", "BestOfClassifiers", "Duels", "Prototypes"),
    "sshda.predictors.forest": ("Forest",),
    "sshda.predictors.kernels": ("KernelExpansion",),
    "sshda.predictors.layers": ("Affine", "Encoder", "Leaky", "SoftForest", "StandardizedAffine", "Tanh"),
    "sshda.predictors.neighbors": ("NeighborVotes",),
    "sshda.predictors.novelty": ("Percentile", "Remoteness"),
    "sshda.predictors.scaling": ("Bounded", "Cast", "Clip", "Pick", "Shift", "SignedRoots", "UnitRows", "Weighted"),
    "sshda.tables.encoder": ("TableEncoder",),
    "sshda.tables.expansions": ("Categories", "Words"),
}

RECORDS = {name: module for module, names in _BY_MODULE.items() for name in names}
"""The module of each form, and of each other dataclass or named tuple that a fitted model may hold."""


class UnknownRecord(ValueError):
    """A name that a later version may have added."""


def make_record(name: str, fields: dict[str, Any]) -> Any:
    if name not in RECORDS:
        raise UnknownRecord(name)
    return getattr(import_module(RECORDS[name]), name)(**fields)

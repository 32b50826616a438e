"""Reading format 1, whose files held each method's own attributes and relied on constants in the code.

Those constants are written out here. They are facts about the old files, and must not follow the methods' own.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from sshda.predictors.composition import Chain, Form, InBlocks, Part, Sum
from sshda.predictors.decisions import BestOfClass, BestOfClassifiers, Duels, Prototypes
from sshda.predictors.kernels import KernelExpansion
from sshda.predictors.layers import Affine, Encoder, Leaky, SoftForest, StandardizedAffine, Tanh
from sshda.predictors.neighbors import NeighborVotes
from sshda.predictors.scaling import Cast, Shift, SignedRoots, UnitRows, Weighted
from sshda.tables.encoder import TableEncoder

_SLOPE = 0.2
_TILE = 2**19


def version_1_record(name: str, fields: dict[str, Any]) -> Any:
    """A form where a record was a function of rows by itself, and else its bare fields."""
    match name:
        case "BestOfClass":
            return BestOfClass(**fields)
        case "Prototypes":
            return Prototypes(**fields)
        case "KernelExpansion":
            return KernelExpansion(**fields)
        case "Votes":
            return _votes(**fields)
        case "Encoder":
            return _encoder(**fields)
        case "Embedding" | "InputScaling" | "Readout" | "Scaling":
            return SimpleNamespace(**fields)
    raise ValueError(f"it holds a record of the unknown kind {name!r}")


def from_version_1(method: str, fitted: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Today's fitted attributes, and the layout of the file that the command line fitted them on."""
    fitted = dict(fitted)
    take = fitted.pop
    predictor: Form
    match method.lower():
        case "autohda":
            predictor = _autohda(take("embedding_"), take("readout_"))
        case "khda":
            predictor = Chain([take("expansion_"), BestOfClassifiers(len(fitted["classes_"]))])
        case "hfa" | "shfa":
            predictor = Chain([UnitRows(), take("expansion_"), Shift(take("intercept_"))])
        case "jmea":
            predictor = InBlocks(Chain([take("target_encoder_"), Affine(*take("head_"))]), 2048)
        case "stn" | "ssan":
            predictor = InBlocks(Chain([take("target_encoder_"), Affine(*take("head_")), Leaky(_SLOPE)]), 2048)
        case "tnt":
            trees = SoftForest(**take("forest_"), steepness=5, least_chance=1e-6)
            predictor = InBlocks(Chain([UnitRows(), Cast("float32"), Affine(*take("layer_")), Tanh(), trees]), 512)
        case _:
            projection = take("projection_")
            steps = [UnitRows(), Affine(projection), Cast("float64"), take("classifier_")]
            predictor = InBlocks(Chain(steps), max(16, _TILE // projection.shape[1]))
    layout = {"id_column": take("id_column_", None), "first_index": take("first_index_", None)}
    encoder = TableEncoder(fitted["n_features_in_"], fitted.get("feature_names_in_"))
    return fitted | {"encoder_": encoder, "column_notes_": {}, "predictor_": predictor}, layout


def _votes(weights: Any, offsets: Any, scales_rows: bool) -> Form:
    steps = [*[UnitRows()] * bool(scales_rows), Affine(weights, offsets), Duels()]
    return InBlocks(Chain(steps), max(16, _TILE // len(offsets)))


def _encoder(scaling: Any, layers: Any, rectified: bool, backbone: None) -> Form:
    first, second = layers
    start: list[Form] = [UnitRows(), Cast("float32"), Affine(*first)]
    if scaling.center is not None:
        start = [StandardizedAffine(scaling.center, scaling.spread, 1e15, *first)]
    return Encoder([*start, Leaky(_SLOPE), Affine(*second), *[Leaky(_SLOPE)] * bool(rectified), UnitRows()])


def _autohda(embedding: Any, readout: Any) -> Form:
    scaling, rank = embedding.scaling, embedding.rank
    votes = NeighborVotes(readout.anchors, readout.votes, n_neighbors=15, rank_decay=0.75)
    by_components = Chain([Part(0, rank), UnitRows(), Sum([Affine(readout.slopes), votes])])
    by_ridge = Chain([Part(rank, None), Weighted(np.full(readout.slopes.shape[1], readout.supervision, np.float32))])
    steps = [
        *[SignedRoots()] * bool(scaling.root),
        Weighted(scaling.weights, limit=1e16),
        *[UnitRows(), Cast("float32")] * bool(scaling.directions),
        embedding.expansion,
        Shift(-embedding.center),
        Cast("float32"),
        Sum([by_components, by_ridge]),
    ]
    return InBlocks(Chain(steps), 2**14)

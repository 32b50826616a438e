"""What JMEA, STN and SSAN share: two encoders into a common space, a head on it, and the way they are fitted."""

import os
import sys
from abc import abstractmethod
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, TransformerTags
from sklearn.utils._param_validation import StrOptions

from sshda.base import COUNT, NON_NEGATIVE, POSITIVE, HDAClassifier
from sshda.domain import Domain, Floats, Matrix
from sshda.neural import require_torch
from sshda.predictors.composition import Chain, InBlocks
from sshda.predictors.layers import Affine, Encoder

if TYPE_CHECKING:
    import torch
    from torch import nn

    from sshda.neural.training import Network

_ARRAY_BATCH, _ITEM_BATCH = 2048, 32

COMMON_CONSTRAINTS: dict[str, Any] = HDAClassifier._parameter_constraints | {
    "learning_rate": [POSITIVE],
    "max_iter": [COUNT],
    "device": [object],
    "random_state": [Integral, np.random.RandomState, None],
    "verbose": ["verbose"],
}


class NeuralClassifier(ClassNamePrefixFeaturesOutMixin, TransformerMixin, HDAClassifier):
    """A method gives `_network_type`, and imports torch only within that."""

    _parameter_constraints: ClassVar[dict[str, Any]] = COMMON_CONSTRAINTS | {
        "n_components": [COUNT],
        "hidden_width": [COUNT, None],
        "weight_decay": [NON_NEGATIVE],
        "batch_size": [COUNT, None],
        "precision": [StrOptions({"auto", "float32", "bfloat16"})],
    }

    n_components: int
    hidden_width: int | None
    max_iter: Any
    batch_size: int | None
    precision: str
    device: "str | torch.device"
    random_state: Any
    verbose: bool

    # Fixed, unless the method has a parameter of that name.
    source_encoder: "nn.Module | None" = None
    target_encoder: "nn.Module | None" = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_every = 50
    distributed = False
    cuda_graph = False

    @abstractmethod
    def _network_type(self) -> "type[Network]": ...

    @property
    def target_encoder_(self) -> Encoder:
        return self.predictor_.find(Encoder)[0]

    @property
    def head_(self) -> tuple[Floats, Floats | None]:
        head = self.predictor_.find(Affine)[-1]
        return head.weights, head.offset

    @property
    def _n_features_out(self) -> int:
        return self.head_[0].shape[0]

    def _uses_unlabeled(self, has_source: bool) -> bool:
        return True

    def _steps(self, period: int) -> int:
        return int(self.max_iter)

    def _hidden_width(self, n_features: int) -> int:
        return self.hidden_width or (n_features + self.n_components) // 2

    def transform(self, X: Any) -> Floats:
        """Target rows as unit vectors in the common space, of shape (n_rows, n_components)."""
        X = self._checked_rows(X)
        with self._limit_threads():
            return self._embed(self.target_encoder_, X)

    def fit_transform(self, X: Any, y: Any, **arguments: Any) -> Floats:
        """`fit`, then `transform`."""
        return self.fit(X, y, **arguments).transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags

    def _fit(self, target: Domain, sources: list[Domain]) -> Floats:
        require_torch()
        from sshda.neural.fitting import train

        trainer, self.history_ = train(self, target, sources)
        network, self.n_iter_ = trainer.network, trainer.steps
        encoder = network.target.plain(trainer.target.scaling, trainer.target.backbone)
        self.predictor_ = InBlocks(Chain([encoder, *network.plain_head()]), _ARRAY_BATCH)
        feed = trainer.source
        self.source_encoder_ = None if feed is None else network.source.plain(feed.scaling, feed.backbone)
        return self._scores(target.X)

    def _batch_size(self) -> int:
        has_modules = self.source_encoder is not None or self.target_encoder is not None
        return self.batch_size or (_ITEM_BATCH if has_modules else _ARRAY_BATCH)

    def _scores(self, X: Matrix) -> Floats:
        return super()._scores(X if hasattr(X, "dtype") else self._features(self.target_encoder_, X))

    def _temperature(self, scores: Floats, target: Domain) -> float:
        return 1.0 if self.target_encoder is not None else super()._temperature(scores, target)

    def _common_space(self, target: Domain, source: Domain) -> tuple[Floats, Floats]:
        assert self.source_encoder_ is not None
        return self._embed(self.target_encoder_, target.X), self._embed(self.source_encoder_, source.X)

    def _embed(self, encoder: Encoder, X: Matrix) -> Floats:
        return InBlocks(encoder, _ARRAY_BATCH)(self._features(encoder, X))

    def _features(self, encoder: Encoder, X: Matrix) -> Matrix:
        if encoder.backbone is None:
            return X
        from sshda.neural.fitting import module_features

        return module_features(self, encoder.backbone, X)

    def _items(self, X: Any, name: str) -> Any:
        parameter = "target_encoder" if name == "X" else "source_encoder"
        if getattr(self, parameter) is not None:
            from sshda.neural.inputs import Items

            return Items(X, name)
        torch = sys.modules.get("torch")  # without which X can be none of its types
        if torch and isinstance(X, torch.utils.data.Dataset):
            raise TypeError(f"{name} is a torch Dataset, so JMEA needs a module that reads its items: {parameter}=.")
        return None

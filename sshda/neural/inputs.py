"""Reading a domain a batch at a time, whether it is an array, a sparse matrix or a data set of raw items."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import IterableDataset, default_collate

from sshda.domain import Floats, Matrix, dense
from sshda.numerics.blocks import slices
from sshda.numerics.directions import unit_rows
from sshda.predictors.composition import Form
from sshda.predictors.layers import Affine, StandardizedAffine, standardized
from sshda.predictors.scaling import Bounded, Cast, UnitRows

Indices = NDArray[np.intp]
_LONGEST = 1e15  # a scaled entry is clipped to this, so that its square is finite in float32


@dataclass(frozen=True)
class InputScaling:
    """x ↦ (x − center) / spread, in float32, with x held within any `bounds`; or, if `center` is None, x ↦ x / ‖x‖."""

    center: Floats | None = None
    spread: float = 1.0
    bounds: Floats | None = None  # the lowest and the highest value of each column

    def __call__(self, X: Matrix) -> tuple[Matrix, Floats | None]:
        """The scaled rows, and the row that is still to be subtracted from them, since sparse ones stay sparse."""
        if self.center is None:
            return unit_rows(X).astype(np.float32, copy=False), None
        return standardized(X if self.bounds is None else Bounded(*self.bounds)(X), self.center, self.spread, _LONGEST)

    def before(self, layer: Affine) -> list[Form]:
        """This scaling and then `layer`, as the steps of a predictor."""
        if self.center is None:
            return [UnitRows(), Cast("float32"), layer]
        assert layer.offset is not None
        first = [] if self.bounds is None else [Bounded(*self.bounds)]
        return [*first, StandardizedAffine(self.center, self.spread, _LONGEST, layer.weights, layer.offset)]

    def of_tensor(self, x: Tensor) -> Tensor:
        if self.center is None:
            return nn.functional.normalize(x)
        return (x - x.new_tensor(self.center)) / self.spread


@dataclass(frozen=True, kw_only=True)
class SpanScaling(InputScaling):
    """x ↦ the coordinates of x / ‖x‖ in an orthonormal `basis` of the rows that a network is trained on.

    Only a ridge moves a first layer's weights outside that span, and only towards 0. With fewer rows than features, the
    same objective therefore needs far fewer weights.
    """

    basis: Floats

    @classmethod
    def of(cls, X: Matrix) -> "SpanScaling":
        columns = torch.from_numpy(dense(InputScaling()(X)[0])).T
        return cls(basis=torch.linalg.qr(columns).Q.numpy())

    def __call__(self, X: Matrix) -> tuple[Matrix, Floats | None]:
        return super().__call__(X)[0] @ self.basis, None

    def before(self, layer: Affine) -> list[Form]:
        return super().before(Affine(self.basis @ layer.weights, layer.offset))


class SparseRows(NamedTuple):
    columns: Tensor
    starts: Tensor
    values: Tensor
    offset: Tensor | None


def as_tensor(X: Matrix, offset: Floats | None, device: torch.device, dtype: torch.dtype) -> Tensor | SparseRows:
    """What an `InputScaling` returned, ready for `product`."""
    if not sp.issparse(X):
        return torch.from_numpy(X).to(device, dtype)
    parts = (X.indices.astype(np.int64), X.indptr[:-1].astype(np.int64), X.data.astype(np.float32), offset)
    return SparseRows(*(None if part is None else torch.from_numpy(part).to(device) for part in parts))  # type: ignore[arg-type]


def product(x: Tensor | SparseRows, weight: Tensor) -> Tensor:
    """x @ weight, multiplied in the type of `x` and returned in that of `weight`."""
    if isinstance(x, Tensor):
        return (x @ weight.to(x.dtype)).to(weight.dtype)
    result = nn.functional.embedding_bag(x.columns, weight, x.starts, mode="sum", per_sample_weights=x.values)
    return result if x.offset is None else result - x.offset @ weight


class Items:
    """Raw items, which only a user's module can turn into features."""

    def __init__(self, items: Any, name: str) -> None:
        if isinstance(items, IterableDataset | str) or not all(hasattr(items, f"__{x}__") for x in ("len", "getitem")):
            raise TypeError(f"{name} must be a map-style Dataset or a sequence of items, not {type(items).__name__}.")
        if len(items) == 0:
            raise ValueError(f"{name} holds no item.")
        self.items = items.to_numpy() if hasattr(items, "iloc") else items
        self.shape = (len(items),)
        self.name = name

    def __getitem__(self, rows: Any) -> "Items":
        return Items(torch.utils.data.Subset(self.items, np.arange(self.shape[0])[rows].tolist()), self.name)

    def encode(self, module: nn.Module, rows: Indices, device: torch.device) -> Tensor:
        """Collate those items and call the module: a mapping gives its keywords, and a tuple its arguments."""
        items = [self.items[row] for row in rows.tolist()]
        batch = _moved(default_collate([np.array(x) if isinstance(x, np.ndarray) else x for x in items]), device)
        if isinstance(items[0], Mapping):
            features = module(**batch)
        else:
            features = module(*batch) if isinstance(items[0], tuple) else module(batch)
        if not isinstance(features, Tensor) or features.ndim < 2 or len(features) != len(rows):
            found = f"shape {tuple(features.shape)}" if isinstance(features, Tensor) else type(features).__name__
            raise ValueError(f"The encoder of {self.name} must return a tensor with a row for each item, not {found}.")
        return features.flatten(1).float()

    def features(self, module: nn.Module, rows: Indices, device: torch.device, batch_size: int) -> Floats:
        with torch.no_grad():
            parts = [self.encode(module.eval(), rows[part], device).cpu() for part in slices(len(rows), batch_size)]
        if not all(part.isfinite().all() for part in parts):
            raise ValueError(f"The encoder of {self.name} returned NaN or infinity. Look for those in its items.")
        return torch.cat(parts).numpy()


def deal(rows: Indices, batch_size: int, rng: np.random.Generator) -> list[Indices]:
    """The rows, shuffled into the fewest batches of nearly equal size. Each is sorted, which suits a memory map."""
    return [np.sort(part) for part in np.array_split(rng.permutation(rows), max(1, -(-len(rows) // batch_size)))]


def _moved(batch: Any, device: torch.device) -> Any:
    if isinstance(batch, Mapping):
        return {key: _moved(value, device) for key, value in batch.items()}
    if isinstance(batch, list | tuple):
        return [_moved(value, device) for value in batch]
    if isinstance(batch, Tensor):
        return batch.to(device, torch.float32 if batch.dtype == torch.float64 else batch.dtype)
    return batch

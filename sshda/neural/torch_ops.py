"""The mean-embedding ops as compositions of torch's own. They serve the CPU, and are the kernels' reference."""

import torch
from torch import Tensor


def wide_type(z: Tensor) -> torch.dtype:
    """The type in which the rows of `z` are summed."""
    return torch.promote_types(z.dtype, torch.float32)


def class_sums(z: Tensor, labels: Tensor, weights: Tensor | None, n_classes: int, deterministic: bool) -> Tensor:
    z = z.to(wide_type(z))
    ones = z.new_ones(len(z), 1)
    rows = torch.cat([z if weights is None else z * weights[:, None], ones], dim=1)
    sums = z.new_zeros(n_classes + 1, rows.shape[1])
    slots = (labels + 1).clamp(min=0)  # slot 0 takes the rows of no class
    # On a GPU index_add is atomic, whereas index_put sorts.
    sums = sums.index_put((slots,), rows, True) if deterministic and z.is_cuda else sums.index_add(0, slots, rows)
    return torch.cat([sums[1:], torch.cat([z.sum(dim=0), ones.sum(dim=0)])[None]])


def mean_distances(a: Tensor, b: Tensor) -> Tensor:
    n, m = a[:, -1:], b[:, -1:]
    present = (n != 0) & (m != 0)
    differences = a[:, :-1] / n.where(present, 1) - b[:, :-1] / m.where(present, 1)
    return differences.where(present, 0).square().sum(dim=1)

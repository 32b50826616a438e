"""Differentiable mean-embedding ops, for any torch training loop.

`class_sums` reduces embedded rows to a *table* of sums and counts, and `mean_distances` compares the means of two
tables. Tables add: the table of joined rows is the sum of their tables, within one process or (`all_sum`) across many.

On a CUDA device each op is one kernel forward and one backward, once the kernels have matched the torch version there.
"""

# ruff: noqa: E402
from typing import Any

from sshda.neural import require_torch

require_torch()

import torch
import torch.distributed as dist
from torch import Tensor

from sshda.neural import torch_ops

__all__ = ["all_sum", "class_sums", "mean_distances", "soft_class_sums", "uses_kernels"]


def class_sums(
    z: Tensor, labels: Tensor, n_classes: int, weights: Tensor | None = None, *, deterministic: bool | None = None
) -> Tensor:
    """The table of weighted class sums and class counts.

    Row c is (Σ wᵢzᵢ, Σ 1) over the rows of class c, and the last row is (Σ zᵢ, n) over all rows. Time is O(n·d); the
    kernels need no memory beyond the table, or at most 2²⁴ numbers more if deterministic.

    Parameters
    ----------
    z : floating-point tensor of shape (n, d)
    labels : integer tensor of shape (n,)
        Classes below `n_classes`. A row with a negative label counts only in the last row. A label that is too large
        raises an error, except in the kernels, which cannot raise without stalling the GPU: the last row is then NaN.
    n_classes : int
    weights : tensor of shape (n,), optional
        They scale the rows but not the counts, as in equations (41) and (42) of Fang et al. (2023).
    deterministic : bool, optional
        Add in a fixed order on a GPU. By default, as `torch.use_deterministic_algorithms` says.

    Returns
    -------
    tensor of shape (n_classes + 1, d + 1)
        float64 if `z` is, and else float32. Differentiable in `z` and `weights`.

    Examples
    --------
    >>> class_sums(torch.tensor([[1.0], [2.0], [4.0]]), torch.tensor([0, 0, -1]), n_classes=2)
    tensor([[3., 2.],
            [0., 0.],
            [7., 3.]])
    """
    if z.ndim != 2 or not z.is_floating_point():
        raise ValueError(f"z must be a matrix of floating-point numbers, not {_described(z)}.")
    for name, each in (("labels", labels), ("weights", weights)):
        if each is not None and (each.shape != z.shape[:1] or each.device != z.device):
            raise ValueError(f"{name} must have one entry for each row of z, {_described(z)}, not {_described(each)}.")
    if labels.is_floating_point() or n_classes < 1:
        raise ValueError("labels must be integers, and n_classes at least 1. For probabilities, use soft_class_sums.")
    if weights is not None:
        weights = weights.to(torch_ops.wide_type(z))
    if deterministic is None:
        deterministic = torch.are_deterministic_algorithms_enabled()
    try:
        return _version(z).class_sums(z, labels.long(), weights, n_classes, deterministic)
    except (IndexError, RuntimeError) as error:
        if z.is_cpu and (labels >= n_classes).any():
            raise ValueError(f"labels must be below n_classes = {n_classes}, but reach {int(labels.max())}.") from error
        raise


def soft_class_sums(z: Tensor, probabilities: Tensor) -> Tensor:
    """The table in which each row counts in every class, by its probability (Yao et al., 2019).

    Row c is (Σ pᵢc zᵢ, Σ pᵢc), and the last row is (Σ zᵢ, n). It is one matrix product, in O(n·d·C) time.

    Parameters
    ----------
    z : floating-point tensor of shape (n, d)
    probabilities : tensor of shape (n, n_classes)

    Returns
    -------
    tensor of shape (n_classes + 1, d + 1)
        float64 if `z` is, and else float32. Differentiable in both arguments.

    Examples
    --------
    >>> soft_class_sums(torch.tensor([[2.0], [4.0]]), torch.tensor([[1.0, 0.0], [0.5, 0.5]]))
    tensor([[4.0000, 1.5000],
            [2.0000, 0.5000],
            [6.0000, 2.0000]])
    """
    if z.ndim != 2 or probabilities.ndim != 2 or len(z) != len(probabilities):
        raise ValueError(f"z and probabilities must be matrices of equal length, not {_described(z, probabilities)}.")
    rows, shares = (torch.nn.functional.pad(x.to(torch_ops.wide_type(z)), (0, 1), value=1) for x in (z, probabilities))
    with torch.autocast(z.device.type, enabled=False):
        return shares.T @ rows


def mean_distances(a: Tensor, b: Tensor) -> Tensor:
    """The squared distances between the means of two tables, class by class and then overall.

    With sums s, t and counts n, m, each entry is ‖s/n − t/m‖², or 0 if either count is 0. Their sum is the joint
    mean-embedding loss of Fang et al. (2023), equations (36) to (42). Time and memory are O(C·d).

    Parameters
    ----------
    a, b : tensors of shape (n_classes + 1, d + 1)
        Tables, both float32 or both float64.

    Returns
    -------
    tensor of shape (n_classes + 1,)
        Differentiable in the sums and in the counts.

    Examples
    --------
    >>> source = class_sums(torch.tensor([[0.0], [2.0]]), torch.tensor([0, 1]), 2)
    >>> target = class_sums(torch.tensor([[2.0], [4.0]]), torch.tensor([0, 0]), 2)
    >>> mean_distances(source, target)
    tensor([9., 0., 4.])
    """
    alike = (a.shape, a.dtype, a.device) == (b.shape, b.dtype, b.device)
    if not alike or a.ndim != 2 or a.shape[1] == 0 or a.dtype not in (torch.float32, torch.float64):
        raise ValueError(f"a and b must be float32 or float64 tables that are alike, not {_described(a, b)}.")
    return _version(a).mean_distances(a, b)


def all_sum(x: Tensor, group: Any = None) -> Tensor:
    """The sum of `x` over the processes of a torch.distributed group; without processes, `x` itself.

    Every process must call it, and call `backward`. If all then compute the same loss from the sum, the *mean* of
    their parameter gradients, which DistributedDataParallel takes, is the gradient of one process on the joined batch.

    Examples
    --------
    >>> all_sum(torch.ones(2))
    tensor([1., 1.])
    """
    return _AllSum.apply(x, group) if dist.is_available() and dist.is_initialized() else x


def uses_kernels(z: Tensor) -> bool:
    """Whether the CUDA kernels serve tensors of this device and type. The first call for each runs their self-check.

    Examples
    --------
    >>> uses_kernels(torch.ones(1))
    False
    """
    return _version(z) is not torch_ops


class _AllSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, group: Any) -> Tensor:
        ctx.group = group
        total = x.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _AllSum.apply(grad, ctx.group), None


def _version(z: Tensor) -> Any:
    if not z.is_cuda:
        return torch_ops
    from sshda.neural import cuda  # registering operators imports torch's compiler, which the CPU does without

    return cuda if cuda.trusted(z.device, z.dtype) else torch_ops


def _described(*tensors: Tensor) -> str:
    return " and ".join(f"{x.dtype} of shape {tuple(x.shape)} on {x.device}" for x in tensors)

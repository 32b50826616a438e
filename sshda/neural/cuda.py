"""The CUDA kernels as torch operators, and the check that they must pass before they are used."""

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from sshda.neural import torch_ops
from sshda.neural.torch_ops import wide_type

TYPE_CODES = {torch.float32: 0, torch.bfloat16: 1, torch.float64: 2}
_CHUNK_ROWS, _MOST_CHUNKS, _MOST_PARTIAL_SUMS = 32, 1024, 2**24

OPERATORS: dict[str, Any] = {}
_verdicts: dict[tuple[torch.device, torch.dtype], bool] = {}


@cache
def _kernels() -> Any:
    return import_module("sshda._native._cuda")


def _launch(name: str, *arguments: Any) -> None:
    """Queue a kernel on torch's current stream, on the device of the first argument."""
    with torch.cuda.device(arguments[0].device):
        error = getattr(_kernels(), name)(*_plain(arguments), torch.cuda.current_stream().cuda_stream)
    if error:
        raise RuntimeError(f"The CUDA kernel {name} could not start: {error}.")


def _plain(arguments: tuple[Any, ...]) -> list[int]:
    return [each.data_ptr() if isinstance(each, Tensor) else int(each or 0) for each in arguments]


def _packed(z: Tensor, labels: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
    return z.contiguous(), labels.contiguous(), None if weights is None else weights.contiguous()


def _class_sums(z: Tensor, labels: Tensor, weights: Tensor | None, n_classes: int, deterministic: bool) -> Tensor:
    rows, columns = z.shape
    shape = (n_classes + 1, columns + 1)
    chunks = min(rows // _CHUNK_ROWS, _MOST_CHUNKS)
    chunks = max(1, min(chunks, _MOST_PARTIAL_SUMS // (shape[0] * shape[1])) if deterministic else chunks)
    tables = z.new_zeros((chunks, *shape) if deterministic else shape, dtype=wide_type(z))
    sizes = (rows, columns, n_classes, chunks)
    _launch("class_sums", *_packed(z, labels, weights), tables, *sizes, deterministic, TYPE_CODES[z.dtype])
    return tables.sum(dim=0) if deterministic else tables


def _class_sums_backward(grad: Tensor, z: Tensor, labels: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor]:
    grads = _class_sums_grads(grad, z, labels, weights)
    sizes = (*z.shape, len(grad) - 1)
    _launch("class_sums_backward", grad.contiguous(), *_packed(z, labels, weights), *grads, *sizes, TYPE_CODES[z.dtype])
    return grads


def _mean_distances(a: Tensor, b: Tensor) -> Tensor:
    distances = a.new_empty(len(a))
    _launch("mean_distances", a.contiguous(), b.contiguous(), distances, len(a), a.shape[1] - 1, TYPE_CODES[a.dtype])
    return distances


def _mean_distances_backward(grad: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    grads = _mean_distances_grads(grad, a, b)
    inputs = (grad.contiguous(), a.contiguous(), b.contiguous())
    _launch("mean_distances_backward", *inputs, *grads, len(a), a.shape[1] - 1, TYPE_CODES[a.dtype])
    return grads


# The shapes of the results, for torch.compile


def _class_sums_table(z: Tensor, labels: Tensor, weights: Tensor | None, n_classes: int, deterministic: bool) -> Tensor:
    return z.new_empty((n_classes + 1, z.shape[1] + 1), dtype=wide_type(z))


def _class_sums_grads(grad: Tensor, z: Tensor, labels: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor]:
    return z.new_empty(z.shape), grad.new_empty(0 if weights is None else weights.shape)


def _mean_distances_grads(grad: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return a.new_empty(a.shape), b.new_empty(b.shape)


# Autograd


def _save_tensors(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])


def _differentiate_class_sums(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    z, labels, weights = ctx.saved_tensors
    grad_z, grad_weights = class_sums_backward(grad, z, labels, weights)
    return grad_z, None, None if weights is None else grad_weights, None, None


def _differentiate_mean_distances(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
    return mean_distances_backward(grad, *ctx.saved_tensors)


def _refuse(ctx: Any, *grads: Tensor) -> Any:
    raise NotImplementedError("sshda's CUDA kernels have no second derivatives.")


def _offer(launcher: Callable[..., Any], shapes: Callable[..., Any], derivative: Any = None) -> Callable[..., Any]:
    """`launcher` as an operator for torch's compilers, and otherwise as a Function, which costs the host far less."""
    name = launcher.__name__.lstrip("_")
    operator = OPERATORS[name] = torch.library.custom_op(
        f"sshda::{name}", launcher, mutates_args=(), device_types="cuda"
    )
    operator.register_fake(shapes)
    if derivative:
        operator.register_autograd(derivative, setup_context=_save_tensors)

    class Eager(torch.autograd.Function):
        backward = staticmethod(derivative or _refuse)

        @staticmethod
        def forward(ctx: Any, *arguments: Any) -> Any:
            ctx.save_for_backward(*arguments[:3])
            return launcher(*arguments)

    class Transformable(Eager):  # torch.func needs this style, whose `apply` is slower
        forward, setup_context = staticmethod(launcher), staticmethod(_save_tensors)

    def call(*arguments: Any) -> Any:
        if torch.compiler.is_compiling() or type(arguments[0]) not in (Tensor, torch.nn.Parameter):
            return operator(*arguments)
        return (Transformable if torch._C._are_functorch_transforms_active() else Eager).apply(*arguments)

    return call


class_sums = _offer(_class_sums, _class_sums_table, _differentiate_class_sums)
class_sums_backward = _offer(_class_sums_backward, _class_sums_grads)
mean_distances = _offer(_mean_distances, lambda a, b: a.new_empty(a.shape[0]), _differentiate_mean_distances)
mean_distances_backward = _offer(_mean_distances_backward, _mean_distances_grads)


# Trust


@torch.compiler.assume_constant_result
def trusted(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether the kernels are built, and have matched the torch version on this device with rows of this type."""
    if (device, dtype) not in _verdicts:
        if dtype not in TYPE_CODES or (device.type == "cuda" and torch.cuda.is_current_stream_capturing()):
            return False
        try:
            with ThreadPoolExecutor(1) as aside:  # a new thread has none of the caller's modes, hooks or transforms
                aside.submit(_compare_with_torch, device, dtype).result()
            _verdicts[device, dtype] = True
        except ModuleNotFoundError:  # built without nvcc
            _verdicts[device, dtype] = False
        except (ImportError, RuntimeError, AssertionError) as error:
            _verdicts[device, dtype] = False
            warnings.warn(
                f"sshda's CUDA kernels failed their check on {device}, so the torch version runs instead. {error}",
                RuntimeWarning,
                stacklevel=2,
            )
    return _verdicts[device, dtype]


def _compare_with_torch(device: torch.device, dtype: torch.dtype) -> None:
    """Run every branch of every kernel, on sizes that fill no block evenly, against the torch version on the CPU."""
    generator = torch.Generator("cpu").manual_seed(0)

    def integers(*shape: int, low: int = -4, high: int = 5) -> Tensor:  # so that sums are exact in any order
        return torch.randint(low, high, shape, generator=generator, device="cpu")

    def compare(forward: Callable[..., Tensor], backward: Any, reference: Any, *inputs: Any, rest: Any = ()) -> Tensor:
        leaves = [x.detach().requires_grad_() if x is not None and x.is_floating_point() else x for x in inputs]
        expected = reference(*leaves, *rest)
        grad = integers(*expected.shape).to(expected.dtype)
        grads = torch.autograd.grad(expected, [x for x in leaves if x is not None and x.requires_grad], grad)
        moved = [None if x is None else x.to(device) for x in inputs]
        results = (forward(*moved, *rest), *backward(grad.to(device), *moved))
        for result, wanted in zip(results, (expected, *grads), strict=False):
            torch.testing.assert_close(result.cpu(), wanted.detach(), rtol=1e-4, atol=1e-3)
        return expected.detach()

    _kernels()
    for n_classes, deterministic in [(3, False), (3, True), (70, False), (70, True)]:
        z, labels = integers(101, 67).to(dtype), integers(2, 101, low=-1, high=n_classes)
        tables = [
            compare(_class_sums, _class_sums_backward, torch_ops.class_sums, *each, rest=(n_classes, deterministic))
            for each in [(z, labels[0], integers(101).to(wide_type(z)) / 4), (z, labels[1], None)]
        ]
        compare(_mean_distances, _mean_distances_backward, torch_ops.mean_distances, *tables)

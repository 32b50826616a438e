"""Devices, threads and processes: all that touches torch's global state, and puts it back."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from sshda.neural.ops import all_sum
from sshda.numerics.sampling import draw_seed

_IMPORTING_PROCESS = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # among the flags that Linux keeps for a process
_turns: dict[int, Any] = {}  # a lock for each process, since a forked child must not wait for its parent's threads


def pick_device(name: str | torch.device) -> torch.device:
    """The CPU or an indexed CUDA device. "auto" is torch's default GPU or else this process's, if it has one."""
    if str(name) == "auto":
        default = torch.get_default_device()
        name = default if default.type == "cuda" else "cuda" if torch.cuda.is_available() else "cpu"
    if str(name).partition(":")[0] not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {name!r}.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device is {name!r}, but torch sees {torch.cuda.device_count()} GPUs. Use device='auto'.")
    if device.type == "cuda" and device.index is None:
        index = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
        return torch.device("cuda", index % torch.cuda.device_count())
    return device


def pick_precision(name: str, device: torch.device) -> torch.dtype:
    """The type of the large products. "auto" is bfloat16 on a CPU that has instructions for it."""
    if name == "auto":
        is_native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        name = "bfloat16" if is_native else "float32"
    return getattr(torch, name)


@contextmanager
def training_state(threads: int, device: torch.device) -> Iterator[None]:
    """Limit torch's threads and set aside the caller's seed, defaults and modes.

    The generator belongs to the process, so fits in several threads take turns. A forked child gets one thread, since
    OpenMP's pool does not survive a fork and waiting for it would hang.
    """
    with _turns.setdefault(os.getpid(), RLock()):
        before, gpus = torch.get_num_threads(), [device.index] if device.type == "cuda" else []
        dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        torch.set_num_threads(1 if threads == 1 or _is_forked() else threads)
        try:
            with (
                nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"),
                torch.random.fork_rng(gpus, device_type="cuda"),
                torch.inference_mode(False),
                torch.enable_grad(),
                torch.autocast(device.type, enabled=False),
                torch.cuda.device(device.index if gpus else -1),
            ):
                yield
        finally:
            torch.set_num_threads(before)
            torch.set_default_dtype(dtype)


def _is_forked() -> bool:
    """Also if the fork came before this module was imported."""
    status = Path("/proc/self/stat")
    flags = int(status.read_bytes().rpartition(b")")[2].split()[6]) if status.exists() else 0
    is_child = multiprocessing.parent_process() is not None and multiprocessing.get_start_method() != "spawn"
    return os.getpid() != _IMPORTING_PROCESS or is_child or bool(flags & _FORKED_WITHOUT_EXEC)


def torch_seed(random_state: Any) -> int:
    """A seed that leaves room below 2³¹ for one more at each step."""
    return draw_seed(random_state) % 2**30


def reseed(seed: int, device: torch.device) -> None:
    """Seed the generators that `training_state` restores, and no others."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


@dataclass(frozen=True)
class Team:
    """The processes that share each batch."""

    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: torch.device) -> "Team":
        """The default process group, which is started here if torchrun launched several processes."""
        if not dist.is_available():
            return cls()
        if not dist.is_initialized() and dist.is_torchelastic_launched() and int(os.environ["WORLD_SIZE"]) > 1:
            processes, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
            if device.type == "cuda" and processes > gpus:
                raise ValueError(
                    f"torchrun started {processes} processes here, but torch sees {gpus} GPUs and each needs its own. "
                    f"Pass --nproc-per-node {gpus}, or fit with device='cpu'."
                )
            dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
        return cls(dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else cls()

    def share(self, rows: Any) -> Any:
        """This process's part of a batch."""
        return rows if self.size == 1 else rows[self.rank :: self.size]

    def sum(self, x: Tensor) -> Tensor:
        return x if self.size == 1 else all_sum(x)

    def joined(self, share: Tensor, length: int) -> Tensor:
        """The batch of that length, from every process's share of it. No gradient passes."""
        if self.size == 1:
            return share.detach()
        whole = share.new_zeros((length, *share.shape[1:]))
        self.share(whole).copy_(share.detach())
        dist.all_reduce(whole)
        return whole

    def average(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its mean over the processes, in one exchange."""
        if self.size > 1 and tensors:
            means = self.sum(torch.cat([each.detach().flatten() for each in tensors])) / self.size
            for each, mean in zip(tensors, means.split([each.numel() for each in tensors]), strict=True):
                each.detach().copy_(mean.view(each.shape))

    def first(self, value: Any) -> Any:
        """The first process's value."""
        values = [value]
        if self.size > 1:
            dist.broadcast_object_list(values)
        return values[0]

    def agrees(self, value: Any) -> bool:
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return all(each == value for each in values)

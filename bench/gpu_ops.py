"""Every GPU test and benchmark: python -m bench.gpu_ops

It runs the GPU tests, then again under compute-sanitizer; times the mean-embedding loss, forward and backward; and
times whole fits. The loss should be 3 times as fast as the best eager composition, and ahead of torch.compile.
"""

import shutil
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import torch
from torch.utils.benchmark import Timer

from bench.jmea import speed
from sshda.neural import ops, torch_ops

COLUMNS = 256


def by_kernels(z, labels, weights, other, deterministic=False):
    return ops.mean_distances(ops.class_sums(z, labels, len(other) - 1, weights, deterministic=deterministic), other)


def by_index_add(z, labels, weights, other):
    sums = other.new_zeros(len(other) - 1, COLUMNS).index_add(0, labels, z * weights[:, None])
    return _finish(z, labels, sums, other)


def by_product(z, labels, weights, other):
    shares = z.new_zeros(len(z), len(other) - 1).scatter(1, labels[:, None], weights[:, None].to(z.dtype))
    return _finish(z, labels, (shares.T @ z).float(), other)


def _finish(z, labels, sums, other):
    counts = other.new_zeros(len(sums)).index_add(0, labels, other.new_ones(len(z)))
    means = torch.cat([sums / counts.clamp(min=1)[:, None], z.mean(dim=0, dtype=torch.float32)[None]])
    distances = (means - other[:, :-1] / other[:, -1:]).square().sum(dim=1)
    return distances * torch.nn.functional.pad(counts > 0, (0, 1), value=True)


def seconds(loss, z, labels, weights, other) -> float:
    def step():
        torch.autograd.grad(loss(z, labels, weights, other).sum(), (z, weights))

    step()
    return Timer("step()", globals={"step": step}).blocked_autorange(min_run_time=0.1).median


def time_the_loss(device="cuda", all_rows=(1_000, 30_000, 1_000_000), all_classes=(10, 100, 1_000)) -> None:
    print("| type | rows | classes | µs | deterministic, µs | × best eager | × compiled |\n" + "|---" * 7 + "|")
    compiled = torch.compile(by_index_add, dynamic=False)
    for dtype, rows, classes in product((torch.float32, torch.bfloat16), all_rows, all_classes):
        z = torch.randn(rows, COLUMNS, dtype=dtype, device=device, requires_grad=True)
        labels, weights = torch.randint(classes, (rows,), device=device), torch.rand(rows, device=device)
        other = torch_ops.class_sums(z.detach()[:classes], torch.arange(classes, device=device), None, classes, False)
        arguments = (z, labels, weights.requires_grad_(), other)
        torch.testing.assert_close(by_kernels(*arguments), by_index_add(*arguments), rtol=1e-3, atol=1e-3)
        torch.compiler.reset()
        losses = (by_kernels, partial(by_kernels, deterministic=True), compiled, by_index_add, by_product)
        ours, ordered, fused, *eager = (seconds(loss, *arguments) for loss in losses)
        figures = f"{1e6 * ours:.0f} | {1e6 * ordered:.0f} | {min(eager) / ours:.1f} | {fused / ours:.1f}"
        print(f"| {dtype} | {rows:,} | {classes:,} | {figures} |", flush=True)


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit("torch sees no GPU.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__, flush=True)
    tests = [sys.executable, "-m", "pytest", "-q", str(Path(__file__).parents[1] / "tests" / "neural"), "-k"]
    commands = [[*tests, "gpu"]]
    if sanitizer := shutil.which("compute-sanitizer"):
        for tool in ("memcheck", "racecheck"):
            prefix = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", sanitizer, "--error-exitcode=1", f"--tool={tool}"]
            commands.append([*prefix, *tests, "gpu and (definition or self_check)"])
    else:
        print("compute-sanitizer is not on the PATH, so it does not run.")
    failures = sum(subprocess.run(command).returncode != 0 for command in commands)
    time_the_loss()
    speed(None, 1, "cuda")
    return failures


if __name__ == "__main__":
    sys.exit(main())

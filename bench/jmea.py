"""JMEA's ablations, speed and memory.

python -m bench.jmea ablations [--seeds 5]
python -m bench.jmea speed [--data public] [--seeds 1] [--device cuda]
python -m bench.jmea memory
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from bench.data import add_data_option, public_data
from bench.measure import peak_memory
from bench.plain_jmea import plain_jmea
from bench.tasks import SIZES, Split, accuracy, real_tasks, synthetic
from sshda import JMEA

ABLATIONS = {
    "JMEA": {},
    "w/o L_l*": {"joint_risk": 0},
    "w/o L_l": {"target_risk": 0},
    "w/o L_M": {"rho": 0},
    "w/o L_M*": {"rho_lambda": 0},
    "w/o C": {"co_teaching": False},
    "w/o S": {"initial_share": 1},
    "w/o C&S": {"co_teaching": False, "initial_share": 1},
    "w/o neighbours": {"n_neighbors": 0},
    "w/o source": {"source": None},
}


def label(split: Split, **parameters) -> np.ndarray:
    source = parameters.pop("source", split.source)
    return JMEA(**parameters).fit(split.X, split.y, source=source).transduction_


def ablations(data: Path, seeds: int) -> None:
    splits = [split for task in real_tasks(data) for split in task.splits("3-shot", seeds)]
    means = {name: np.mean([accuracy(label(s, **each), s) for s in splits]) for name, each in ABLATIONS.items()}
    whole = means.pop("JMEA")
    print("| ablation | change in accuracy |\n|---|---|")
    for name, mean in means.items():
        print(f"| {name} | {mean - whole:+.1f} |")


def speed(data: Path | None, seeds: int, device: str) -> None:
    """The target is 5 times the plain transcription on a CPU, and 3 times on a GPU."""
    methods: dict[str, Callable[[Split], np.ndarray]] = {
        "plain": partial(plain_jmea, device=device),
        "JMEA": partial(label, device=device),
        "JMEA, float32": partial(label, device=device, precision="float32"),
    }
    if device != "cpu":
        methods["JMEA, CUDA graph"] = partial(label, device=device, cuda_graph=True, batch_size=4096)
    workloads = {"reuters size": [synthetic(*SIZES["reuters"])]}
    if data:
        workloads["real tasks"] = [split for task in real_tasks(data) for split in task.splits("3-shot", seeds)]
    for method in methods.values():  # imports and first-call costs
        method(synthetic(2, 4, 2, 4, 8, 8))
    print(f"{torch.get_num_threads()} threads\n| | method | seconds | speed-up | accuracy |\n|---|---|---|---|---|")
    for workload, splits in workloads.items():
        seconds = {}
        for name, method in methods.items():
            start = time.perf_counter()
            score = np.mean([accuracy(method(split), split) for split in splits])
            seconds[name] = time.perf_counter() - start
            ratio = seconds["plain"] / seconds[name]
            print(f"| {workload} | {name} | {seconds[name]:.2f} | {ratio:.1f} | {score:.1f} |", flush=True)


def memory() -> None:
    """The target is under 2 GiB beyond the input."""
    split = synthetic(10, 100, 10, 99_990, 64, 128)
    with peak_memory() as peak:
        labels = label(split, device="cpu")
    print(f"{split.X.shape}: {peak() / 2**20:.0f} MiB beyond the input, accuracy {accuracy(labels, split):.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["ablations", "speed", "memory"])
    add_data_option(parser, default=None)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    if args.what == "memory":
        memory()
    elif args.what == "speed":
        speed(args.data, args.seeds or 1, args.device)
    else:
        ablations(args.data or public_data(), args.seeds or 5)

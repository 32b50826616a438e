"""Run as a script, this file is one of the processes of its test."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist
from neural_tools import untrained
from torch.testing import assert_close

from sshda import JMEA

from problems import make_problem


def measure(checkpoint):
    """One step's loss and gradients, then whole fits. Every count is odd, so the processes' shares differ."""
    problem = make_problem(rows=22, source_rows=11)
    options = {"max_iter": 6, "hidden_width": 8, "precision": "float32", "device": "cpu", "rho": 0.1}
    trainer = untrained(JMEA(**options), problem, trainer=True)
    _, terms = trainer._step(0, torch.tensor(0.3))
    results = {"terms": terms, "gradients": [parameter.grad for parameter in trainer.network.parameters()]}
    results["batches"] = problem.fit(JMEA(**options, batch_size=20, checkpoint=checkpoint)).history_["loss"]
    results["resumed"] = problem.fit(JMEA(**options, batch_size=20, checkpoint=checkpoint)).transform(problem.X)
    results["module"] = problem.fit(JMEA(**options, target_encoder=torch.nn.PReLU())).history_["loss"]
    results["one unlabelled"] = problem.fit(JMEA(**options), y=np.r_[-1, problem.truth[1:]]).history_["loss"]
    return results


@pytest.mark.skipif(sys.platform != "linux" or not dist.is_available(), reason="gloo on the loopback needs Linux")
def test_two_processes_match_one_on_the_joined_batch(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    as_torchrun = {
        "TORCHELASTIC_RUN_ID": "test",
        "WORLD_SIZE": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
    }
    path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    shared = os.environ | as_torchrun | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "PYTHONPATH": path}
    processes = [subprocess.Popen([sys.executable, __file__, tmp_path], env=shared | {"RANK": rank}) for rank in "01"]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    first, second = (torch.load(tmp_path / f"{rank}.pt", weights_only=False) for rank in "01")
    assert_close(first, second, rtol=0, atol=0)
    assert_close(first, measure(tmp_path / "alone.pt"), rtol=1e-3, atol=1e-4)


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
    torch.save(measure(folder / "together.pt"), folder / f"{rank}.pt")
    with pytest.raises(ValueError, match="same data and parameters"):
        make_problem(seed=rank).fit(JMEA(device="cpu"))
    assert make_problem(seed=rank).fit(JMEA(max_iter=1 + rank, distributed=False)).n_iter_ == 1 + rank
    dist.destroy_process_group()

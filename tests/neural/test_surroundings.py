"""JMEA among other people's processes, threads, defaults and pipelines."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from neural_tools import untrained
from numpy.testing import assert_array_equal

from sshda import JMEA
from sshda.neural.runtime import Team

from problems import make_problem

PROBLEM = make_problem()


def small(**parameters):
    return JMEA(**{"max_iter": 12, "hidden_width": 16, "n_components": 8, "device": "cpu"} | parameters)


def losses(**parameters):
    return PROBLEM.fit(small(**parameters)).history_["loss"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_child_that_is_the_first_to_import_sshda():
    program = """
import multiprocessing, torch
def fit():
    import numpy, sshda
    X = numpy.random.default_rng(0).random((500, 400))
    sshda.JMEA(max_iter=2, n_jobs=2, device="cpu").fit(X, numpy.arange(500) % 3 - 1, source=None)
torch.set_num_threads(2)
torch.ones(2000, 2000).exp()
child = multiprocessing.get_context("fork").Process(target=fit)
child.start(); child.join(120); child.kill()
assert child.exitcode == 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_fits_in_threads_follow_their_seeds():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda seed: losses(random_state=seed), range(8)))
    assert_array_equal(found, [losses(random_state=seed) for seed in range(8)])


def test_another_default_device():
    expected = losses()
    torch.set_default_device("meta")
    try:
        assert_array_equal(losses(), expected)
    finally:
        torch.set_default_device(None)


def test_a_checkpoint_with_numpy_parameters_resumes(tmp_path):
    rates = {"learning_rate": np.float64(0.01), "weight_decay": np.float32(0.5), "checkpoint": tmp_path / "run.pt"}
    assert_array_equal(losses(**rates), losses(**rates | {"learning_rate": 0.01}))


def test_resuming_keeps_this_runs_capturable(tmp_path):
    trainer = untrained(PROBLEM.fit(small(checkpoint=tmp_path / "run.pt")), PROBLEM, trainer=True)
    trainer.optimizer.param_groups[0]["capturable"] = True
    assert trainer._resume()[2] == 12
    assert trainer.optimizer.param_groups[0]["capturable"]


def test_reading_ahead_gives_the_same_batches(monkeypatch):
    expected = losses(batch_size=3, max_iter=40)
    monkeypatch.setattr("sshda.neural.fitting._READS_AHEAD", ("cpu",))
    assert_array_equal(losses(batch_size=3, max_iter=40), expected)


def test_more_processes_than_gpus(monkeypatch):
    for name in ("TORCHELASTIC_RUN_ID", "WORLD_SIZE", "LOCAL_WORLD_SIZE"):
        monkeypatch.setenv(name, "4")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with pytest.raises(ValueError, match="--nproc-per-node 2"):
        Team.join(torch.device("cuda", 0))


def test_set_output():
    frame = pd.DataFrame(PROBLEM.X, index=range(100, 160)).add_prefix("x")
    common = small().set_output(transform="pandas").fit_transform(frame, PROBLEM.y, source=PROBLEM.source)
    assert (list(common.columns), list(common.index)) == ([f"jmea{i}" for i in range(8)], list(frame.index))

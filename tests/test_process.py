"""What only a fresh interpreter can show."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from sshda._native import AVAILABLE


def run(code, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=environment,
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_instruction_set_gives_the_same_labels():
    code = """
import json, sshda, sshda._native, problems
problem = problems.make_problem(classes=7, rows=90, width=50, noise=1.1)
models = [sshda.KHDA(solver=solver) for solver in ("cholesky", "cg", "nystrom")]
labels = [problem.fit(model, X=problem.X.astype(kind)).transduction_.tolist() for model in models for kind in "fd"]
print(json.dumps([sshda._native.ISA, labels]))
"""
    results = [run(code, SSHDA_ISA=isa) for isa in AVAILABLE]
    assert [isa for isa, _ in results] == AVAILABLE
    for _, labels in results:
        assert np.not_equal(labels, results[0][1]).sum(axis=1).max() <= 1  # rounding may settle a tie otherwise


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(AssertionError, match="offer only"):
        run("import sshda._native", SSHDA_ISA="mmx")


def test_importing_is_light_and_changes_nothing():
    code = """
import json, os, sys, warnings
import sshda
bare = [name for name in ("numpy", "sklearn") if name in sys.modules]
import numpy, scipy.linalg, sklearn.svm, threadpoolctl
state = lambda: (dict(os.environ), list(warnings.filters), threadpoolctl.threadpool_info(), numpy.geterr())
before = state()
from sshda import *
print(json.dumps([bare, [name for name in ("torch", "matplotlib") if name in sys.modules], state() == before]))
"""
    assert run(code) == [[], [], True]


@pytest.mark.skipif(not find_spec("torch"), reason="needs torch")
@pytest.mark.parametrize("imports", ["torch, sshda.pairwise", "sshda.pairwise, torch"])
def test_beside_torch(imports):
    code = f"""
import problems, {imports}
torch.ones(300, 300) @ torch.ones(300, 300)
problem = problems.make_problem(rows=400)
print(problem.accuracy(problem.fit(sshda.KHDA())))
"""
    assert run(code) > 0.9


def test_ctrl_c_stops_a_long_native_call_during_which_python_runs():
    """The call would take hours, and the timer's thread can only interrupt it while the GIL is released."""
    code = """
import _thread, signal, threading, time, numpy
from sshda.pairwise import nearest_neighbors
X = numpy.random.default_rng(0).random((3_000_000, 2))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
sent = []
threading.Timer(1, lambda: (sent.append(time.process_time()), _thread.interrupt_main())).start()
try:
    nearest_neighbors(X, 1, n_jobs=2)
except KeyboardInterrupt:
    print(time.process_time() - sent[0])
"""
    assert run(code) < 2  # CPU seconds of two threads, which a busy machine does not stretch


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="reads Linux's peak memory")
@pytest.mark.parametrize(
    ("parameters", "budget"),
    [
        ("", 1.5 * 4e8),
        ("solver='cholesky'", 1.5 * 4e8),
        ("solver='cg', max_memory=1.5e8", 1.5e8),
        ("solver='nystrom', max_memory=1.5e8", 1.5e8),
    ],
)
def test_peak_memory_at_ten_thousand_rows(parameters, budget):
    code = f"""
import re, pathlib, problems
from sshda import KHDA
status = lambda key: 1024 * int(re.search(key + r":\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
problem = problems.make_problem(classes=10, rows=1000, width=128)
X, before = problem.X.astype("f"), status("VmRSS")
problem.fit(KHDA(max_iter=2, n_jobs=2, {parameters}), X=X)
print(status("VmHWM") - before)
"""
    assert run(code) < budget

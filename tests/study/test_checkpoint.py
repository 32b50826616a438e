from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from study.toys import Spy

from sshda import Source, compare
from sshda.study import TargetOnly, checkpoint
from sshda.study.checkpoint import digest


@pytest.fixture
def run(problem, spy, tmp_path):
    """Runs a study, and gives its table and the number of fits that it made."""

    def run(**options):
        before = len(spy.calls)
        arguments = {"X": problem.X, "y": problem.truth, "source": problem.source, "methods": {"m": spy}}
        result = compare(**arguments | {"shots": 2, "trials": 4, "checkpoint": tmp_path} | options)
        return result.table().to_csv(), len(spy.calls) - before

    return run


def test_an_interrupted_study_resumes_to_the_same_result(run, spy):
    spy.faults[3] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        run()
    assert run() == (run(checkpoint=None)[0], 2)
    assert run()[1] == 0
    assert run(trials=5, shots=[1, 2])[1] == 6


def test_failed_fits_and_records_cut_short_are_made_again(run, spy, tmp_path):
    spy.faults[1] = MemoryError()
    run()
    file = tmp_path / "fits.jsonl"
    file.write_bytes(file.read_bytes()[:-7])
    assert run() == (run(checkpoint=None)[0], 2)
    assert run()[1] == 0


def test_no_change_of_data_or_parameters_reuses_a_result(run, problem):
    def nudged(array):
        array = array.copy()
        array.flat[-1] = np.nextafter(array.flat[-1], 9) if array.ndim == 2 else (array.flat[-1] + 1) % 4
        return array

    X_source, y_source = problem.source.X, problem.source.y
    long = np.zeros(5000)
    changes = [
        {},
        {"X": nudged(problem.X)},
        {"X": problem.X.astype(np.float32)},
        {"X": sp.csr_array(problem.X)},
        {"X": sp.csr_array(nudged(problem.X))},
        {"y": nudged(problem.truth)},
        {"y": problem.truth + 1, "source": Source(X_source, y_source + 1)},
        {"source": Source(nudged(X_source), y_source)},
        {"source": Source(X_source, nudged(y_source))},
        {"source": None},
        {"random_state": 1},
        {"shots": 3},
        {"source_rows": 5},
        {"test_rows": 5},
        {"methods": {"m": TargetOnly(Spy())}},
        *({"methods": {"m": Spy(option)}} for option in (1, "1", [1], {1: 2}, long, np.insert(long[1:], 2500, 1))),
        *({"methods": {"m": make_pipeline(StandardScaler(with_std=flag), Spy())}} for flag in (True, False)),
    ]
    assert [run(**change)[1] for change in changes] == [4] * len(changes)
    assert [run(**change)[1] for change in changes] == [0] * len(changes)


def test_a_parameter_that_cannot_be_compared_is_never_reused(run):
    for _ in range(2):
        with pytest.warns(UserWarning, match="not checkpointed.*function"):
            assert run(methods={"m": Spy(lambda: 1)})[1] == 4


def test_digests_ignore_layout_but_not_shape():
    X = np.arange(12.0).reshape(3, 4)
    assert digest(X) == digest(np.asfortranarray(X)) != digest(X.reshape(4, 3))
    assert digest([1, [2]], 3) != digest([1, [2, 3]])


def test_another_file_of_the_same_name_is_left_alone(run, tmp_path):
    (tmp_path / "fits.jsonl").write_text('{"mine": 1}\n')
    with pytest.raises(ValueError, match="not a checkpoint"):
        run()
    assert (tmp_path / "fits.jsonl").read_text() == '{"mine": 1}\n'


def test_a_change_to_a_tables_names_text_or_ids_reuses_nothing(run, problem):
    frame = pd.DataFrame(problem.X).add_prefix("f").assign(note=[f"n{row}" for row in range(len(problem.X))])
    source = replace(problem.source, ids=np.arange(len(problem.source.y)))
    changes = [
        {"X": frame},
        {"X": frame.rename(columns={"f0": "g"})},
        {"X": frame.replace("n7", "m7")},
        {"X": frame, "scale": True},
        *({"source": source, "ids": np.arange(len(frame)) + start} for start in (40, 41)),
    ]
    assert [run(**change)[1] for change in changes * 2] == [4] * len(changes) + [0] * len(changes)


def test_a_new_core_or_torch_is_new_code(monkeypatch, tmp_path):
    version = checkpoint.code_version.__wrapped__
    core = tmp_path / "core.so"
    monkeypatch.setattr(checkpoint._native.core, "__file__", str(core))
    seen = set()
    for build in (b"one", b"two", b"two"):
        core.write_bytes(build)
        seen.add(version())
    real, torch = checkpoint.distributions, [SimpleNamespace(version="0.0")]
    monkeypatch.setattr(checkpoint, "distributions", lambda name: torch if name == "torch" else real(name=name))
    assert len(seen | {version()}) == 3

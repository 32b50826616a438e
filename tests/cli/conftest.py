import numpy as np
import pandas as pd
import pytest

from sshda.cli import main

from problems import make_problem


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """source.csv and target.csv in the working folder; their frames, and the target's true labels."""
    monkeypatch.chdir(tmp_path)
    problem, names = make_problem(), np.array(["ash", "elm", "oak", None], object)
    source = pd.DataFrame(problem.source.X).add_prefix("s").assign(label=names[problem.source.y])
    target = pd.DataFrame(problem.X).add_prefix("t").assign(label=names[problem.y])
    target.insert(0, "id", [f"{row:03}" for row in range(60, 0, -1)])
    source.to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    return source, target, names[problem.truth]


@pytest.fixture
def sshda(capsys):
    """Run a command line; check its exit code, and that a failure ends in one line that holds `error`."""

    def run(line, error=None, code=1):
        try:
            outcome = main(line.split() if isinstance(line, str) else line)
        except SystemExit as stop:
            outcome = stop.code
        printed = capsys.readouterr()
        assert outcome == (0 if error is None else code), printed.err
        if error is not None:
            assert printed.err.splitlines()[-1].startswith("sshda: error: ")
            assert error in printed.err.splitlines()[-1]
        return printed

    return run

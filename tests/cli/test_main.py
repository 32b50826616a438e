import re
import subprocess
import sys

import numpy as np
import pytest

from sshda import KHDA
from sshda.datasets import load_digit_views


def test_help_imports_nothing_heavy():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "sshda", "--help"], capture_output=True, text=True)
    assert (run.returncode, run.stdout[:12]) == (0, "usage: sshda")
    assert not re.search(r"\| +(numpy|scipy|sklearn|pyarrow|torch)$", run.stderr, re.MULTILINE)


@pytest.mark.parametrize("command", ["fit", "predict", "suggest", "compare", "report", "demo"])
def test_each_command_has_help(sshda, command):
    assert f"usage: sshda {command}" in sshda(f"{command} --help").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("fit --source a --target b", "required: --out"),
        ("fit --method magic", "no method is named 'magic'"),
        ("fit --set rho", "NAME=VALUE"),
        ("compare --shots 1,x", "'x' is not a whole number"),
    ],
)
def test_bad_usage_is_one_line(sshda, line, message):
    assert len(sshda(line, message, code=2).err.splitlines()) == 1


def test_version(sshda):
    assert sshda("--version").out.startswith("sshda ")


def test_ctrl_c(monkeypatch, capsys):
    from sshda.cli import demo, main

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(demo, "demo", interrupt)
    assert (main(["demo"]), capsys.readouterr().err) == (130, "sshda: interrupted\n")


def test_demo_prints_what_it_measures(sshda, monkeypatch):
    monkeypatch.setattr("sshda.cli.demo._SPLITS", 2)
    printed = sshda("demo").out
    splits = [load_digit_views(shots=1, random_state=seed) for seed in range(2)]
    correct = [(KHDA().fit(s.X, s.y, source=s.source).transduction_ == s.truth)[s.y == -1] for s in splits]
    assert re.search(rf"KHDA +source and target +{100 * np.mean(correct):.1f} ±", printed)
    assert re.search(r"SVMt +target only(.|\n)*AutoHDA +source and target", printed)

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from sshda.methods import make_method

from problems import make_problem

NEURAL = ("jmea", "stn", "ssan", "tnt")
ADVICE = r'pip install "\.\[torch\]"'


def test_the_error_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "sshda.neural.ops", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=ADVICE):
        import_module("sshda.neural.ops")
    for method in NEURAL:
        with pytest.raises(ImportError, match=ADVICE):
            make_problem().fit(make_method(method))


def test_saved_models_predict_and_transform_without_importing_it():
    program = """
import sys, numpy, sshda
for model in map(sshda.load, sys.argv[1:]):
    assert model.predict(numpy.eye(5)).shape == (5,)
    assert not hasattr(model, "transform") or model.transform(numpy.eye(5)).shape == (5, 2)
assert "torch" not in sys.modules
"""
    paths = [path for name in NEURAL for path in Path(__file__).parents[1].glob(f"io/version-*/{name}.sshda")]
    assert len(paths) >= 8
    subprocess.run([sys.executable, "-c", program, *paths], check=True)

import sys
from importlib import import_module

import pytest


@pytest.mark.parametrize(
    "module", ["neural.jmea", "neural.ops", *(f"baselines.deep.{n}" for n in ("stn", "ssan", "tnt"))]
)
def test_the_error_names_the_extra(monkeypatch, module):
    for name in [name for name in sys.modules if name.startswith(("sshda.neural", "sshda.baselines.deep"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[torch\]"'):
        import_module(f"sshda.{module}")

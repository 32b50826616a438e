import sys
from importlib import import_module

import pytest


@pytest.mark.parametrize("module", ["jmea", "stn", "ssan", "tnt", "ops"])
def test_the_error_names_the_extra(monkeypatch, module):
    for name in [name for name in sys.modules if name.startswith("sshda.neural")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[torch\]"'):
        import_module(f"sshda.neural.{module}")

"""The docstrings' examples, the manual's Python blocks and the example scripts all run."""

import doctest
import re
import runpy
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import sshda

ROOT = Path(__file__).parents[1]
PACKAGE = Path(sshda.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]
SCRIPTS = [
    script
    for script in sorted(ROOT.glob("examples/*.py"))
    if not re.search("from_pretrained|fetch_task", script.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


@contextmanager
def skipping_without_torch():
    try:
        yield
    except ImportError as error:
        if "torch" not in str(error) or find_spec("torch"):
            raise
        pytest.skip("needs torch")


@pytest.mark.parametrize("module", MODULES)
def test_docstrings(module):
    with skipping_without_torch():
        results = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS)
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual(page):
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
    assert code
    with skipping_without_torch():
        exec(compile(code, page.name, "exec"), {"__name__": "manual"})


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_examples(script, capsys):
    with skipping_without_torch():
        runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out

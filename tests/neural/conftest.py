import ctypes
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent

if find_spec("torch") is None:
    collect_ignore = [path.name for path in HERE.glob("test_*.py") if path.name != "test_without_torch.py"]


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    """The kernels' source, compiled for the CPU against launch.cuh, and registered as the operators' CPU version."""
    from sshda.neural import cuda

    sources = sorted((HERE.parents[1] / "csrc" / "cuda").glob("*.cu"))
    if sys.platform != "linux" or not shutil.which("c++") or not sources:
        pytest.skip("the emulation needs Linux, a C++ compiler and the checkout")
    path = tmp_path_factory.mktemp("emulator") / "kernels.so"
    subprocess.run(["c++", "-std=c++17", "-shared", "-fPIC", f"-I{HERE}", "-xc++", *sources, "-o", path], check=True)
    library = ctypes.CDLL(str(path))

    def launch(name, *arguments):
        kernel = getattr(library, name)
        kernel.restype = ctypes.c_char_p
        assert kernel(*map(ctypes.c_int64, [*cuda._plain(arguments), 0])) is None

    for op in cuda.OPERATORS.values():
        op.register_kernel("cpu", op._init_fn)
    return launch


@pytest.fixture
def emulated(emulator, monkeypatch):
    """Sends CPU tensors the way that CUDA tensors go."""
    from sshda.neural import cuda, ops

    monkeypatch.setattr(cuda, "_launch", emulator)
    monkeypatch.setattr(cuda, "_kernels", lambda: None)
    monkeypatch.setattr(cuda, "_verdicts", {})
    monkeypatch.setattr(ops, "_version", lambda z: cuda)


@pytest.fixture
def gpu():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device("cuda", torch.cuda.current_device())

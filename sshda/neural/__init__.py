"""The neural methods and their mean-embedding ops. No other part of sshda imports torch."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        'JMEA, STN, SSAN, TNT and sshda.neural.ops need PyTorch. In the sshda checkout, run: pip install ".[torch]"',
        name="torch",
    )

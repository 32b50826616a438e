"""JMEA, the training that the deep baselines share with it, and the mean-embedding ops. All need PyTorch."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        'JMEA, STN, SSAN, TNT and sshda.neural.ops need PyTorch. In the sshda checkout, run: pip install ".[torch]"',
        name="torch",
    )

"""JMEA, the training that the deep baselines share with it, and the mean-embedding ops.

The estimators import PyTorch only to fit, so that a saved model loads and predicts without it.
"""

from importlib.util import find_spec


def require_torch() -> None:
    if find_spec("torch") is None:
        raise ModuleNotFoundError(
            "Fitting JMEA, STN, SSAN or TNT needs PyTorch, as does sshda.neural.ops. "
            'In the sshda checkout, run: pip install ".[torch]"',
            name="torch",
        )

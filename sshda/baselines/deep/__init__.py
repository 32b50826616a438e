"""STN, SSAN and TNT, which need PyTorch."""

import sshda.neural  # noqa: F401  (says how to install torch, if it is missing)

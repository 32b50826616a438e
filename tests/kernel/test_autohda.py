from sshda import AutoHDA

from contract import Contract


class TestAutoHDA(Contract):
    estimator = AutoHDA()

"""Test a source against shuffled class names, noise and no source at all."""

import sshda
from sshda.datasets import load_digit_views

X, _, source, truth = load_digit_views()
print(sshda.transfer_report(X[:400], truth[:400], source=source, shots=1, trials=10))

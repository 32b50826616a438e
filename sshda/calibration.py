"""Turning class scores into probabilities."""

import numpy as np

from sshda.labels import Codes
from sshda.validation import Floats


def softmax(scores: Floats, temperature: float) -> Floats:
    weights = np.exp((scores - scores.max(axis=1, keepdims=True)).astype(np.float64) / temperature)
    return weights / weights.sum(axis=1, keepdims=True)


def estimate_temperature(scores: Floats, y: Codes) -> float:
    return float(scores.std(axis=1).mean()) / 2 or 1.0

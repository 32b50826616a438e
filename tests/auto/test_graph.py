import numpy as np
from numpy.testing import assert_allclose

from sshda.auto import graph
from sshda.auto.settings import Settings


def test_walk_against_loops():
    neighbors = np.array([[1, 2], [0, 2], [1, 0], [2, 1]])
    expected = np.zeros((4, 4))
    for row, chosen in enumerate(neighbors):
        for rank, other in enumerate(chosen, 1):
            expected[[row, other], [other, row]] += rank**-Settings.rank_decay
    assert_allclose(graph.random_walk(neighbors).toarray(), expected / expected.sum(axis=1, keepdims=True), rtol=1e-6)


def test_a_class_gains_no_ground_by_having_more_labels():
    around = np.arange(12)
    walk = graph.random_walk(np.c_[around - 1, around + 1] % 12)
    indicators = np.zeros((12, 2), np.float32)
    indicators[[11, 0, 1], 0] = indicators[6, 1] = 1
    potentials = graph.poisson_potentials(indicators, walk)
    assert_allclose(potentials.sum(axis=0), 0, atol=1e-5)
    assert potentials.argmax(axis=1)[[2, 4, 8, 10]].tolist() == [0, 1, 1, 0]

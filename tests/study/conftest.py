import pytest
from study.toys import Spy

from problems import make_problem


@pytest.fixture
def spy():
    Spy.calls.clear()
    Spy.faults.clear()
    return Spy()


@pytest.fixture(scope="module")
def problem():
    return make_problem(classes=4, noise=0.9)

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.utils.data import TensorDataset

from sshda import JMEA, Source
from sshda.neural.training import Trainer

from problems import Problem, make_problem


class Letters(nn.Module):
    def __init__(self):
        super().__init__()
        self.bag, self.dropout = nn.EmbeddingBag(128, 12), nn.Dropout(0.1)

    def forward(self, texts):
        return self.dropout(self.bag(torch.tensor([list(text.encode()) for text in texts])))


@pytest.fixture
def problem():
    """Images with one bright row, and words that draw on their class's letters."""
    rng, truth = np.random.default_rng(0), np.arange(45) % 3
    images = torch.tensor(np.eye(3)[truth][:, None, :, None] + 0.2 * rng.normal(size=(45, 1, 3, 3)))
    words = ["".join(rng.choice(list(["abcx", "defx", "ghix"][label]), 20)) for label in truth]
    return Problem(words, np.where(np.arange(45) < 9, truth, -1), Source(TensorDataset(images), truth), truth)


@pytest.fixture
def model():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        modules = {"source_encoder": nn.Sequential(nn.Conv2d(1, 4, 2), nn.BatchNorm2d(4)), "target_encoder": Letters()}
    return JMEA(**modules, max_iter=25, hidden_width=16, learning_rate=0.01, batch_size=18, device="cpu")


@pytest.mark.parametrize(
    ("parameters", "changes", "terms"),
    [
        ({}, {}, {"joint_risk", "source_alignment", "target_alignment"}),
        ({"rho_lambda": 0}, {"source": None}, set()),
        ({"rho": 0, "rho_lambda": 0}, {}, {"joint_risk"}),
        ({}, {"source": None}, {"target_alignment"}),
    ],
    ids=["JMEA", "Target-ERM", "ST-ERM", "JMEA-BII"],
)
def test_each_setting_learns_from_raw_items(model, problem, parameters, changes, terms):
    assert problem.accuracy(problem.fit(model.set_params(**parameters), **changes)) >= 0.9
    assert set(model.history_) == {"loss", "target_risk"} | terms
    assert pickle.loads(pickle.dumps(model)).predict(["abcabcabcx"]).tolist() == [0]


def test_copies_of_the_modules_learn_at_their_own_rate(model, problem):
    given, seed = model.target_encoder.bag.weight.detach().clone(), torch.get_rng_state()
    problem.fit(model.set_params(backbone_learning_rate=1e-4, max_iter=1))
    assert torch.equal(model.target_encoder.bag.weight, given)
    assert torch.equal(torch.get_rng_state(), seed)
    assert_allclose((model.target_encoder_.backbone.bag.weight.detach() - given).abs().max(), 1e-4, rtol=0.01)


def test_resuming_repeats_dropout_and_batch_statistics(model, problem, tmp_path, monkeypatch):
    expected = problem.fit(model.set_params(max_iter=8, checkpoint_every=3)).transform(problem.X)
    step = Trainer._step
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_step", lambda self, number, elapsed: 1 / (4 - number) and step(self, number, elapsed))
        with pytest.raises(ZeroDivisionError):
            problem.fit(model.set_params(checkpoint=tmp_path / "run.pt"))
    model.target_encoder.bag.weight.data += 1  # as if the script had built it again, unseeded
    assert_array_equal(problem.fit(model).transform(problem.X), expected)


def test_an_array_beside_mappings_and_a_source_class_too_many():
    problem = make_problem()
    source = Source([{"input": row} for row in problem.source.X], np.r_[problem.source.y[:-1], 7])
    with pytest.warns(UserWarning, match="left out"):
        assert problem.accuracy(problem.fit(JMEA(source_encoder=nn.Identity(), max_iter=25), source=source)) >= 0.9


def test_bad_items_are_explained(model, problem):
    with pytest.raises(TypeError, match="X must be a map-style Dataset"):
        problem.fit(model, X=iter(problem.X))
    with pytest.raises(TypeError, match="source_encoder="):
        problem.fit(model.set_params(source_encoder=None))
    with pytest.raises(ValueError, match="a row for each item"):
        problem.fit(model.set_params(source_encoder=nn.Flatten(0)))
    with pytest.raises(ValueError, match=r"source\.X returned NaN"):
        problem.fit(model.set_params(source_encoder=nn.Threshold(0, np.nan)))

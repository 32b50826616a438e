"""STN, SSAN and TNT: the contract, and the invariants of each objective."""

from typing import ClassVar

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from neural_tools import untrained
from numpy.testing import assert_allclose, assert_array_equal
from torch.nn.utils import get_total_norm
from torch.testing import assert_close

from sshda.baselines.deep import ssan_network as ssan
from sshda.baselines.deep import tnt_network as tnt
from sshda.baselines.deep.ssan import SSAN
from sshda.baselines.deep.stn import STN
from sshda.baselines.deep.tnt import TNT
from sshda.neural.ops import class_sums
from sshda.predictors.layers import Affine, SoftForest

from contract import Contract
from problems import make_problem

SMALL = {"n_components": 8, "hidden_width": 16, "device": "cpu"}


class TestSTN(Contract):
    estimator = STN(max_iter=60, learning_rate=0.02, **SMALL)


class TestSSAN(Contract):
    estimator = SSAN(max_iter=40, initial_deviation=0.3, **SMALL)


class TestTNT(Contract):
    expected_failed_checks: ClassVar = dict.fromkeys(
        ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
        "it asks for 1e-7, and float32 products round by a row's position; test_one_row_alone allows for that",
    )
    estimator = TNT(n_trees=5, depth=3, source_epochs=5, max_iter=12, learning_rate=0.03, device="cpu")


def in_float64(model):
    network, *batches = untrained(model, make_problem())
    return network.double(), *(batch._replace(x=batch.x.double()) for batch in batches)


def slope_and_gradient(function, parameter, step=1e-7):
    """Along a seeded direction, by central differences and by autograd."""
    direction = torch.randn(parameter.shape, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    gradient = (torch.autograd.grad(function(), parameter)[0] * direction).sum()
    values = []
    with torch.no_grad():
        for move in (step, -2 * step, step):
            parameter += move * direction
            values.append(function())
    return (values[0] - values[1]) / (2 * step), gradient


@pytest.mark.parametrize("model", [STN(beta=0, max_iter=5, **SMALL), SSAN(beta=0, gamma=0, max_iter=5, **SMALL)])
def test_without_alignment_unlabelled_rows_play_no_part(model):
    problem = make_problem()
    expected = problem.fit(model).transform(problem.X)
    assert_allclose(np.linalg.norm(expected, axis=1), 1, rtol=1e-5)
    problem.fit(model, X=np.where(problem.y[:, None] < 0, 1.0, problem.X))
    assert_array_equal(model.transform(problem.X), expected)


@pytest.mark.parametrize("elapsed", [0.0, 0.4, 1.0])
def test_stn_is_its_definition_with_gradients_through_the_soft_labels(elapsed):
    network, source, target = in_float64(STN(beta=1, **SMALL))
    zs, zt = network.source(source.x), network.target(target.x)
    zl, zu, weights = zt[:9], zt[9:], elapsed * network.logits(zt[9:]).softmax(dim=1)
    expected = (zs.mean(0) - zt.mean(0)).square().sum()
    for c in range(3):
        mean = (zl[target.y == c].sum(0) + weights[:, c] @ zu) / (3 + weights[:, c].sum())
        expected = expected + (zs[source.y == c].mean(0) - mean).square().sum()

    def terms():
        return network(source, target, torch.tensor(elapsed, dtype=torch.float64))

    assert_close(terms()["alignment"], expected)
    assert 0 <= expected <= 4 + 4 * 3
    assert terms()["risk"].item() == pytest.approx(np.log(3), abs=0.02)
    for parameter in (network.head.weight, network.target.first.weight):
        assert_close(*slope_and_gradient(lambda: terms()["alignment"], parameter), rtol=1e-4, atol=1e-7)


def test_stn_starts_from_a_truncated_normal_of_the_authors_widths():
    network, _, _ = untrained(STN(), make_problem())
    assert network.target.first.weight.shape == (10, 133)
    assert all(0.005 < parameter.abs().max() <= 0.02 for parameter in network.target.parameters())


def test_ssan_centroid_loss_is_the_sum_of_three_distances():
    generator = torch.Generator().manual_seed(0)
    (a, a_labels), (b, b_labels) = ((torch.randn(n, 4, generator=generator), torch.arange(n) % 3) for n in (7, 20))
    expected = 0
    for c in range(3):
        s, t = a[a_labels == c], b[b_labels == c]
        expected += torch.pdist(torch.stack([s.mean(0), t.mean(0), torch.cat([s, t]).mean(0)])).square().sum()
    assert_close(ssan._centroid_loss(class_sums(a, a_labels, 3), class_sums(b, b_labels, 3)), expected)


def test_ssan_accepts_a_row_only_if_both_labellers_agree():
    table = class_sums(torch.tensor([[9.0, 0], [0, 1]]), torch.arange(2), 2)
    z, logits = torch.tensor([[1.0, 0], [1, 0], [0.6, 0.8]]), torch.tensor([[1.0, 0], [0, 1], [0, 1]])
    assert ssan._agreed_labels(z, logits, table).tolist() == [0, -1, 1]


@pytest.mark.parametrize("elapsed", [0.0, 0.3])
def test_ssan_reverses_only_the_domain_gradient_of_the_encoders(elapsed):
    network, source, target = in_float64(SSAN(alpha=0.5, gamma=1, **SMALL))
    terms = network(source, target, torch.tensor(elapsed))
    assert terms["domain"].item() == pytest.approx(np.log(2), abs=0.02)
    assert terms["soft_risk"].item() == pytest.approx(0.5 * 3 * np.log(3), abs=0.02)  # each q sums to 1
    for name, parameter, factor in [
        ("domain", network.target.first.weight, 1 - 2 / (1 + np.exp(-10 * elapsed))),
        ("domain", network.discriminator.weight, 1),
        ("soft_risk", network.source.first.weight, 1),
        ("centroids", network.target.first.weight, 1),
    ]:
        term = lambda name=name: network(source, target, torch.tensor(elapsed))[name]  # noqa: E731
        slope, gradient = slope_and_gradient(term, parameter)
        assert_close(gradient, factor * slope, rtol=1e-3, atol=1e-8)


def wide_problem():
    problem = make_problem()
    rng = np.random.default_rng(0)
    return problem._replace(X=problem.X @ rng.normal(size=(10, 90)) + rng.normal(size=(len(problem.X), 90)))


def test_ssan_takes_the_same_steps_in_the_span_of_the_rows():
    problem, settings = wide_problem(), {"max_iter": 20, "n_components": 8, "initial_deviation": 0.3, "device": "cpu"}
    plain, spanned = (untrained(SSAN(row_span=span, **settings), problem, trainer=True) for span in (False, True))
    state, basis = plain.network.state_dict(), torch.from_numpy(spanned.target.scaling.basis)
    assert basis.shape == (90, len(problem.X))
    spanned.network.load_state_dict(state | {"target.first.weight": basis.T @ state["target.first.weight"]})
    with torch.random.fork_rng([]):
        assert_allclose(spanned.run(False, "")["loss"], plain.run(False, "")["loss"], rtol=1e-4)
    encoders = [each.network.target.plain(each.target.scaling, None) for each in (plain, spanned)]
    assert_allclose(encoders[0](problem.X), encoders[1](problem.X), atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_stn_in_the_span_keeps_the_authors_widths_and_their_accuracy(form):
    problem = wide_problem()
    plain, spanned = (problem.fit(STN(row_span=span, max_iter=60), X=form(problem.X)) for span in (False, True))
    assert spanned.predictor_.find(Affine)[0].weights.shape == (90, 173)
    assert np.mean(spanned.transduction_ == plain.transduction_) >= 0.95


@pytest.mark.parametrize(("steady", "last_rate", "is_clipped"), [(True, 0.025, True), (False, 0.1, False)])
def test_steady_ssan_clips_its_gradient_and_slows_down(steady, last_rate, is_clipped):
    trainer = untrained(SSAN(steady=steady, max_iter=20, alpha=1, beta=50, **SMALL), make_problem(), trainer=True)
    lengths, parameters = [], list(trainer.network.parameters())
    trainer.optimizer.register_step_pre_hook(lambda *_: lengths.append(get_total_norm([p.grad for p in parameters])))
    with torch.random.fork_rng([]):
        trainer.run(False, "")
    assert trainer.optimizer.param_groups[0]["lr"] == pytest.approx(last_rate)
    assert (max(lengths) <= 1.001) == is_clipped


@pytest.fixture
def forest():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return (
            tnt._Forest(7, 3, 4).double(),
            (0.3 * torch.randn(24, 100).double()).requires_grad_(),
            torch.arange(24) % 4,
        )


def test_tnt_leaves_multiply_the_branches_on_their_path(forest):
    forest, z, _ = forest
    left = (5 * (forest.splits[2] @ z[0, forest.blocks[2]] + forest.offsets[2, :, 0])).sigmoid()
    assert_close(forest(z)[2, 0b101, 0], (1 - left[0]) * left[2] * (1 - left[4]))
    assert_close(forest(z).sum(dim=1), torch.ones(7, 24).double())
    assert forest.blocks[:5].flatten().sort().values.tolist() == list(range(100))


def test_tnt_leaf_updates_never_raise_the_loss_and_gradients_are_right(forest):
    forest, z, y = forest
    assert torch.autograd.grad(forest.prediction_loss(forest(z), y), z)[0].abs().max() < 1e-9  # leaves are uniform
    reach, losses = forest(z).detach(), []
    for _ in range(4):
        losses.append(forest.prediction_loss(reach, y))
        forest.leaves = forest.estimate_leaves(reach, y, smoothing=0)
    assert losses == sorted(losses, reverse=True)
    assert_close(forest.predict(reach).sum(dim=1), torch.ones(24).double())
    assert_close(*slope_and_gradient(lambda: forest.prediction_loss(forest(z), y), z), rtol=1e-4, atol=0)


def test_tnt_embedding_loss_spans_minus_c_to_minus_one_with_the_mean_held():
    same = torch.tensor([[0.2, 0.8]] * 4, requires_grad=True)
    assert tnt._embedding_loss(same).item() == pytest.approx(-1)
    assert tnt._embedding_loss(torch.eye(3)).item() == pytest.approx(-3)
    assert_close(torch.autograd.grad(tnt._embedding_loss(same), same)[0], torch.full((4, 2), -2 / 4))


def test_tnt_target_stage_leaves_the_forest_and_predicts_as_it_trained():
    problem, model = make_problem(), TNT(n_trees=5, depth=3, source_epochs=2, max_iter=3, device="cpu")
    (layer,), (trees,) = problem.fit(model).predictor_.find(Affine), model.predictor_.find(SoftForest)
    trained, weight, bias = tnt._Forest(5, 3, 3).requires_grad_(False), layer.weights, layer.offset
    forest = {name: getattr(trees, name) for name in trained.state_dict()}
    trained.load_state_dict({name: torch.tensor(values) for name, values in forest.items()})
    z = np.tanh(problem.X / np.linalg.norm(problem.X, axis=1, keepdims=True) @ weight + bias)
    assert_allclose(np.exp(model.decision_function(problem.X)), trained.predict(trained(torch.tensor(z).float())), 1e-3)
    problem.fit(model.set_params(ramp=True))
    assert all(np.array_equal(forest[name], vars(model.predictor_.find(SoftForest)[0])[name]) for name in forest)
    assert not np.array_equal(weight, model.predictor_.find(Affine)[0].weights)

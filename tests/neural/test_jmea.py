import numpy as np
import pytest
import scipy.sparse as sp
import torch
from neural_tools import untrained
from numpy.testing import assert_allclose, assert_array_equal
from torch.testing import assert_close

from sshda import JMEA, Source
from sshda.neural import cuda
from sshda.neural.training import Trainer

from contract import Contract
from problems import make_problem


class TestJMEA(Contract):
    estimator = JMEA(max_iter=20, learning_rate=0.01, hidden_width=16, n_components=8, device="cpu")


def small(**parameters):
    return JMEA(**{"max_iter": 12, "hidden_width": 16, "n_components": 8, "device": "cpu"} | parameters)


def paper_losses(network, source, target, elapsed, co_teaching):
    """Algorithm 2, lines 6 to 13, one class at a time."""
    n, entropy = len(target.y), torch.nn.functional.cross_entropy
    zs, zt = network.source(source.x), network.target(target.x)
    zl, zu = zt[:n], zt[n:]
    h, h_star = (lambda z, head=head: network.logits(z)[:, head] for head in (0, 1))

    def selected(head, c):
        confidence, labels = head(zu).softmax(dim=1).max(dim=1)
        top = confidence.topk(int((0.5 + elapsed) * len(zu))).indices
        return (confidence[:, None] * zu)[top[labels[top] == c]]

    first, second = (zs.mean(0) - zt.mean(0)).square().sum(), (zl.mean(0) - zu.mean(0)).square().sum()
    for c in range(3):
        for_first, for_second = (selected(head, c) for head in ((h, h_star) if co_teaching else (h_star, h)))
        first = first + (zs[source.y == c].mean(0) - torch.cat([zl[target.y == c], for_first]).mean(0)).square().sum()
        if len(for_second):
            second = second + (zl[target.y == c].mean(0) - for_second.mean(0)).square().sum()
    return {
        "target_risk": entropy(h(zl), target.y),
        "joint_risk": 2 * (entropy(h_star(zs), source.y) + entropy(h_star(zl), target.y)),
        "source_alignment": 0.3 * first,
        "target_alignment": 0.7 * second,
    }


@pytest.mark.parametrize("co_teaching", [True, False])
def test_literal_losses_and_gradients_are_the_papers(co_teaching):
    model = small(rho=0.3, rho_lambda=0.7, literal=True, n_neighbors=0, co_teaching=co_teaching, precision="float32")
    network, *batches = untrained(model, make_problem())
    results = network(*batches, torch.tensor(0.35)), paper_losses(network, *batches, 0.35, co_teaching)
    assert_close(*results)
    gradients = (torch.autograd.grad(sum(terms.values()), list(network.parameters())) for terms in results)
    assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_the_selection_grows_to_all_rows():
    network, _, batch = untrained(small(), make_problem())
    logits = network.logits(network.target(batch.x))
    for elapsed, count in [(0.0, 25), (0.25, 38), (0.9, 51)]:
        assert (network.pseudo_labels(logits, batch, torch.tensor(elapsed))[0] >= 0).sum(0).tolist() == [count] * 2


def test_neighbours_are_the_nearest_other_rows_and_outvote_a_row():
    network, _, batch = untrained(small(precision="float32", initial_share=1), make_problem())
    unit = torch.nn.functional.normalize(batch.x)
    assert_array_equal(network.neighbors(batch), (unit[9:] @ unit.T).topk(6).indices[:, 1:])
    row = int((network.neighbors(batch) >= 9).all(dim=1).nonzero()[0])
    logits = torch.tensor([9.0, 0, 0]).repeat(60, 2, 1)
    logits[9 + row] = torch.tensor([0, 9.0, 0])
    assert network.pseudo_labels(logits, batch, torch.tensor(0.0))[0][row].tolist() == [0, 0]


def test_a_step_makes_no_tensor_on_another_device():
    network, *batches = untrained(small(), make_problem())
    batches = [batch._replace(x=batch.x.to("meta"), y=batch.y.to("meta")) for batch in batches]
    sum(network.to("meta")(*batches, torch.zeros((), device="meta")).values()).backward()  # nor reads one on the host
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@pytest.mark.parametrize(("classes", "rows"), [(2, 40), (100, 8)])
def test_the_defaults_hold_for_few_and_many_classes(classes, rows):
    problem = make_problem(classes=classes, rows=rows, source_rows=3, noise=0.2)
    assert problem.accuracy(problem.fit(JMEA())) >= 0.9


@pytest.mark.parametrize("source", [{}, {"source": None}])
def test_without_alignment_unlabelled_rows_play_no_part(source):
    problem, model = make_problem(), small(rho=0, rho_lambda=0)
    expected = problem.fit(model, **source).decision_function(problem.X)
    problem.fit(model, X=problem.X[problem.y >= 0], y=problem.y[problem.y >= 0], **source)
    assert_array_equal(model.decision_function(problem.X), expected)


def test_batches_hold_every_labelled_row_and_cover_the_rest():
    problem = make_problem(rows=100)
    feed = untrained(small(batch_size=50), problem, trainer=True).target
    assert all((len(feed(step).y), len(feed(step).x) <= 59) == (9, True) for step in range(feed.period))
    assert sorted(np.concatenate(feed.unlabeled)) == np.flatnonzero(problem.y == -1).tolist()


def test_sparse_rows_train_as_dense_ones():
    problem, model = make_problem(), small(precision="float32", max_iter=5, batch_size=20)
    X = np.where(abs(problem.X) > 2, problem.X, 0)
    expected = problem.fit(model, X=X).history_["loss"]
    assert_allclose(problem.fit(model, X=sp.csr_array(X)).history_["loss"], expected, rtol=1e-3)


@pytest.mark.parametrize("change", [lambda X: X + 1e9, lambda X: X * 1e150, lambda X: X * 1e-150])
def test_neither_origin_nor_extreme_units_matter(change):
    problem, model = make_problem(), small(precision="float32")
    expected = problem.fit(model).decision_function(problem.X)
    X = change(problem.X)
    assert_allclose(problem.fit(model, X=X).decision_function(X), expected, atol=1e-2)


def test_transform_history_and_progress(capsys):
    problem = make_problem()
    model = problem.fit(small(verbose=True))
    assert "12/12" in capsys.readouterr().err
    assert_allclose(np.linalg.norm(model.transform(problem.X), axis=1), np.ones(60), rtol=1e-5)
    loss, *terms = model.history_.values()
    assert (len(loss), len(terms)) == (model.n_iter_, 4)
    assert_allclose(loss, sum(terms), rtol=1e-5)


def test_torchs_state_is_neither_changed_nor_felt():
    problem = make_problem()
    seed, threads = torch.get_rng_state(), torch.get_num_threads()
    problem.fit(small(n_jobs=threads + 1))
    assert torch.equal(torch.get_rng_state(), seed)
    assert torch.get_num_threads() == threads
    expected = problem.fit(small()).history_["loss"]
    with torch.inference_mode(), torch.autocast("cpu"):
        torch.set_default_dtype(torch.float64)
        try:
            assert_array_equal(problem.fit(small()).history_["loss"], expected)
            assert torch.get_default_dtype() == torch.float64
        finally:
            torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("last_step", [2, 7])
def test_a_killed_run_resumes_to_the_same_result(tmp_path, monkeypatch, last_step):
    problem, model = make_problem(), small(batch_size=20, checkpoint=tmp_path / "run.pt", checkpoint_every=5)
    step, taken = Trainer._step, []

    def mortal(self, number, elapsed):
        taken.append(number)
        if taken == list(range(last_step + 1)):
            raise KeyboardInterrupt
        return step(self, number, elapsed)

    expected = problem.fit(small(batch_size=20))
    monkeypatch.setattr(Trainer, "_step", mortal)
    with pytest.raises(KeyboardInterrupt):
        problem.fit(model)
    problem.fit(model)
    assert taken[last_step + 1] == last_step // 5 * 5
    assert_array_equal(model.decision_function(problem.X), expected.decision_function(problem.X))
    assert_array_equal(model.history_["loss"], expected.history_["loss"])


def test_another_fits_checkpoint_or_another_file_is_left_alone(tmp_path):
    problem, path, notes = make_problem(), tmp_path / "run.pt", tmp_path / "notes.txt"
    problem.fit(small(checkpoint=path))
    notes.write_text("precious")
    saved, changed = path.read_bytes(), Source(problem.source.X + np.eye(36, 7), problem.source.y)
    for model, changes in [
        (small(checkpoint=path, rho=1), {}),
        (small(checkpoint=path), {"source": changed}),
        (small(checkpoint=notes), {}),
    ]:
        with pytest.raises(ValueError, match="not a checkpoint of this fit"):
            problem.fit(model, **changes)
    assert (path.read_bytes(), notes.read_text()) == (saved, "precious")


def test_bad_settings_are_explained():
    for parameters, error, message in [
        ({"device": "gpu"}, ValueError, "device must be"),
        ({"device": "cuda:99"}, ValueError, "torch sees"),
        ({"cuda_graph": True}, ValueError, "needs one process on a GPU"),
        ({"learning_rate": 1e30}, FloatingPointError, "Lower learning_rate"),
    ]:
        with pytest.raises(error, match=message):
            make_problem().fit(small(**parameters))


def test_a_fit_on_the_emulated_kernels_follows_the_torch_version(request):
    problem, model = make_problem(rows=8), small(precision="float32", max_iter=4)
    expected = problem.fit(model).history_["loss"]
    request.getfixturevalue("emulated")
    assert_allclose(problem.fit(model).history_["loss"], expected, rtol=1e-4)


@pytest.mark.parametrize("cuda_graph", [False, True])
def test_gpu_fit_follows_the_cpu_and_repeats(gpu, cuda_graph):
    problem = make_problem()
    first, second = (problem.fit(small(device="cuda", cuda_graph=cuda_graph)) for _ in range(2))
    assert cuda.trusted(gpu, torch.float32)
    assert_array_equal(first.history_["loss"], second.history_["loss"])
    assert_allclose(first.history_["loss"], problem.fit(small(precision="float32")).history_["loss"], rtol=1e-2)

"""Every test of the ops runs on the torch version, on the kernels' source emulated on the CPU, and on a GPU."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from sshda.neural import cuda, ops


@pytest.fixture(params=["torch", "emulated", "gpu"])
def device(request):
    if request.param == "torch":
        return torch.device("cpu")
    device = request.getfixturevalue(request.param) or torch.device("cpu")
    assert ops.uses_kernels(torch.ones(1, device=device)), "the kernels are not built, or failed their self-check"
    return device


on_kernels = pytest.mark.parametrize("device", ["emulated", "gpu"], indirect=True)


def make(device, rows=23, columns=5, classes=3, dtype=torch.float32, seed=0):
    generator = torch.Generator().manual_seed(seed)
    z = torch.randn(rows, columns, generator=generator).to(device, dtype)
    weights = torch.rand(rows, generator=generator).to(device, torch.promote_types(dtype, torch.float32))
    labels = torch.randint(-1, classes, (rows,), generator=generator).to(device)
    return z.requires_grad_(), labels, weights.requires_grad_()


def loss(x, x_labels, x_weights, y, y_labels, classes=3, **options):
    a = ops.class_sums(x, x_labels, classes, x_weights, **options)
    return ops.mean_distances(a, ops.class_sums(y, y_labels, classes, **options)).sum()


def obvious_loss(x, x_labels, x_weights, y, y_labels, classes=3):
    x, y = x.double(), y.double()
    total = (x.mean(0) - y.mean(0)).square().sum()
    for c in set(x_labels.tolist()) & set(y_labels.tolist()) - {-1}:
        total = total + ((x_weights[:, None] * x)[x_labels == c].mean(0) - y[y_labels == c].mean(0)).square().sum()
    return total


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("rows", "columns", "classes"), [(9, 1, 1), (70, 63, 2), (33, 64, 64), (130, 129, 150)])
def test_loss_and_gradients_match_the_definition(device, rows, columns, classes, dtype, deterministic):
    x, x_labels, weights = make(device, rows, columns, classes, dtype)
    y, y_labels, _ = make(device, rows + 7, columns, classes, dtype, seed=1)
    result = loss(x, x_labels, weights, y, y_labels, classes, deterministic=deterministic)
    expected = obvious_loss(x, x_labels, weights, y, y_labels, classes)
    assert_close(result, expected.float(), rtol=1e-5, atol=1e-5)
    assert_close(*(torch.autograd.grad(each, (x, weights, y)) for each in (result, expected)), rtol=1e-2, atol=1e-4)


def test_gradcheck(device):
    z, labels, weights = make(device, 6, 2, dtype=torch.float64)
    assert torch.autograd.gradcheck(lambda z, w: ops.class_sums(z, labels, 3, w, deterministic=True), (z, weights))
    a, b = ((make(device, 3, 3, dtype=torch.float64, seed=seed)[0] + 4).detach().requires_grad_() for seed in (0, 1))
    assert torch.autograd.gradcheck(ops.mean_distances, (a, b))


def test_bfloat16_is_summed_in_float32(device):
    z, labels = torch.ones(1001, 2, dtype=torch.bfloat16, device=device), torch.zeros(1001, device=device).int()
    assert ops.class_sums(z, labels, 1).tolist() == [[1001.0] * 3] * 2


def test_no_rows_cost_nothing(device):
    x, x_labels, weights = make(device, rows=0)
    y, y_labels, _ = make(device)
    result = loss(x, x_labels, weights, y, y_labels)
    assert result == 0
    assert not torch.autograd.grad(result, (x, y))[1].any()


def test_strided_input(device):
    z, labels, weights = make(device, 40, 8)
    views = z[::2, 1:6], labels[::2], weights[::2]
    results = [ops.class_sums(z, labels, 3, w) for z, labels, w in (views, [each.contiguous() for each in views])]
    assert_close(*results)
    assert_close(*(torch.autograd.grad(each.T.sum(), (z, weights)) for each in results))


def test_tables_add(device):
    z, labels, weights = make(device)
    parts = [ops.class_sums(z[rows], labels[rows], 3, weights[rows]) for rows in (slice(9), slice(9, None))]
    assert_close(sum(parts), ops.class_sums(z, labels, 3, weights))


def test_soft_sums_of_indicators_are_class_sums(device):
    z, labels, _ = make(device)
    indicators = (labels[:, None] == torch.arange(3, device=device)).float()
    with torch.autocast(device.type, torch.bfloat16):
        assert_close(ops.soft_class_sums(z, indicators), ops.class_sums(z, labels, 3))


def test_a_label_that_is_too_large_never_passes_unseen(device):
    z, labels, _ = make(device)
    if ops.uses_kernels(z):
        assert ops.class_sums(z, labels, 2)[-1].isnan().all()
    else:
        with pytest.raises(ValueError, match="below n_classes = 2, but reach 2"):
            ops.class_sums(z, labels, 2)


def test_bad_arguments_are_named():
    z, labels, weights = make("cpu")
    for call, message in [
        (lambda: ops.class_sums(z[0], labels, 3), "z must be a matrix"),
        (lambda: ops.class_sums(z, labels[1:], 3), "labels must have one entry"),
        (lambda: ops.class_sums(z, labels, 3, weights.to("meta")), "weights must have one entry"),
        (lambda: ops.class_sums(z, weights, 3), "labels must be integers"),
        (lambda: ops.soft_class_sums(z, z[1:]), "equal length"),
        (lambda: ops.mean_distances(z, z[1:]), "tables that are alike"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_compiles_without_a_graph_break(device):
    x, labels, weights = make(device)
    arguments = (x, labels, weights, *make(device, seed=1)[:2])
    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, backend="inductor" if device.type == "cuda" else "aot_eager")
    results = compiled(*arguments), loss(*arguments)
    assert_close(*results)
    assert_close(*(torch.autograd.grad(each, (x, weights)) for each in results))


@on_kernels
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_opcheck(device):
    z, labels, weights = make(device)
    a, b = (ops.class_sums(*make(device, seed=seed)[:2], 3).detach() for seed in (0, 1))
    torch.library.opcheck(cuda.OPERATORS["class_sums"], (z, labels, weights, 3, True))
    torch.library.opcheck(
        cuda.OPERATORS["class_sums"], (z.detach().bfloat16().requires_grad_(), labels, None, 3, False)
    )
    torch.library.opcheck(cuda.OPERATORS["class_sums_backward"], (a, z.detach(), labels, weights.detach()))
    torch.library.opcheck(cuda.OPERATORS["mean_distances_backward"], (a[:, 0], a, b))
    torch.library.opcheck(cuda.OPERATORS["mean_distances"], (a.requires_grad_(), b.requires_grad_()))


@on_kernels
@pytest.mark.parametrize("dtype", cuda.TYPE_CODES)
def test_the_self_check_passes(device, dtype, monkeypatch):
    monkeypatch.setattr(cuda, "_verdicts", {})
    with torch.inference_mode():
        assert cuda.trusted(device, dtype)
    assert not cuda.trusted(device, torch.float16)


@on_kernels
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("mode", ["checkpoint", "func", "export"])
def test_a_first_call_inside_the_callers_mode(device, mode, monkeypatch):
    x, *others = (each.detach() for each in (*make(device), *make(device, seed=1)[:2]))
    expected = torch.autograd.grad(loss(x.requires_grad_(), *others), x)[0]
    monkeypatch.setattr(cuda, "_verdicts", {})
    monkeypatch.setattr(ops, "_version", lambda z: cuda if cuda.trusted(z.device, z.dtype) else None)

    class Loss(torch.nn.Module):
        def forward(self, *arguments):
            return loss(*arguments)

    if mode == "func":
        found = torch.func.grad(loss)(x, *others)
    elif mode == "export":
        found = torch.autograd.grad(torch.export.export(Loss(), (x, *others)).module()(x, *others), x)[0]
    else:
        found = torch.autograd.grad(checkpoint(loss, x, *others, use_reentrant=False), x)[0]
    assert_close(found, expected)
    assert list(cuda._verdicts.values()) == [True]


@pytest.mark.parametrize("name", ["class_sums", "class_sums_backward", "mean_distances", "mean_distances_backward"])
def test_the_self_check_catches_a_wrong_kernel(emulated, emulator, monkeypatch, name):
    def launch(kernel, first, *rest):
        emulator(kernel, first.roll(1, 0) if kernel == name else first, *rest)

    monkeypatch.setattr(cuda, "_launch", launch)
    with pytest.warns(RuntimeWarning, match="the torch version runs instead"):
        assert not cuda.trusted(torch.device("cpu"), torch.float32)
    assert not cuda.trusted(torch.device("cpu"), torch.float32)  # and only one warning


@pytest.mark.parametrize("classes", [10, 1000])
def test_gpu_deterministic_mode_repeats_bit_for_bit(gpu, classes):
    z, labels, weights = make(gpu, 200_000, 256, classes)
    first, *others = (ops.class_sums(z, labels, classes, weights, deterministic=True) for _ in range(5))
    assert all(torch.equal(first, other) for other in others)
    expected = ops.class_sums(z.cpu().double(), labels.cpu(), classes, weights.cpu()).float()
    for table in (first, ops.class_sums(z, labels, classes, weights, deterministic=False)):
        assert_close(table.cpu(), expected, rtol=1e-4, atol=1e-2)


def test_gpu_kernels_run_on_the_current_stream(gpu):
    z, labels, _ = make(gpu)
    expected, late = ops.class_sums(z, labels, 3), torch.zeros_like(z)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        result = ops.class_sums(late.copy_(z.detach()), labels, 3)
    torch.cuda.synchronize()
    assert_close(result, expected)

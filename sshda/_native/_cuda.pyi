"""The CUDA kernels, as csrc/cuda/ops.h describes them. Arrays are addresses; the result is None or an error."""

def class_sums(
    z: int,
    labels: int,
    weights: int,
    tables: int,
    rows: int,
    columns: int,
    classes: int,
    chunks: int,
    deterministic: int,
    type: int,
    stream: int,
    /,
) -> str | None: ...
def class_sums_backward(
    grad_table: int,
    z: int,
    labels: int,
    weights: int,
    grad_z: int,
    grad_weights: int,
    rows: int,
    columns: int,
    classes: int,
    type: int,
    stream: int,
    /,
) -> str | None: ...
def mean_distances(
    a: int, b: int, distances: int, rows: int, columns: int, type: int, stream: int, /
) -> str | None: ...
def mean_distances_backward(
    grad_distances: int, a: int, b: int, grad_a: int, grad_b: int, rows: int, columns: int, type: int, stream: int, /
) -> str | None: ...

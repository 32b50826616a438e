"""Working through many rows a block at a time."""

from collections.abc import Iterator

from sshda.domain import Matrix

BLOCK_VALUES = 2**22


def slices(length: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))


def block_rows(X: Matrix, values: int = BLOCK_VALUES) -> int:
    """How many rows of `X` store about that many `values`; at least one."""
    return max(1, values * X.shape[0] // max(X.size, 1))


def row_blocks(X: Matrix, size: int | None = None) -> Iterator[Matrix]:
    """`X` in blocks of `size` rows, by default of `block_rows(X)`. A lone block is `X` itself."""
    size = size or block_rows(X)
    return iter([X]) if X.shape[0] <= size else (X[part] for part in slices(X.shape[0], size))

"""Choosing a solver by its estimated work and memory, before any of either is spent.

Work is counted in float32 multiply-adds at the speed of a matrix product. It leaves out the number of threads, so that
the choice, and with it the result, does not depend on them. The sizes count the arrays that the core holds at its peak,
and a test compares them with a real fit's. The costs are rough, since they only have to rank the solvers.
"""

from dataclasses import dataclass
from functools import cached_property

import scipy.sparse as sp

from sshda._native import PADDING, core, padded_width
from sshda.domain import Domain
from sshda.numerics.search import CELL_SIZE, PROBES
from sshda.runtime import memory
from sshda.runtime.memory import parse_size, require_memory, size_text

AFFORDABLE_WORK = 4e12  # about half a minute on two cores
MOST_RANK, LEAST_RANK = 960, 240
RANK_STEP = 48  # the columns that a matrix product takes at a time
MOST_FEATURE_ENTRIES = 480_000_000
MANY_CLASSES, MOVING_ROWS = 32, 6  # from so many classes on, so many rows for each may have solutions of their own

# Bytes
ENTRY_BYTES = 24  # a sparse entry, in the core's packed copy
EDGE_BYTES = 64  # a chosen neighbour, in the lists and then in W, its transpose and B
PROBE_BYTES = 32  # a row's visit to a cell of the approximate search
SMALL_SYSTEM_BYTES = 48  # an entry of a rank × rank matrix: six copies in float64

# Multiply-adds that would take as long
PAIR_WORK = 64  # a distance's exponential, and its part in the median and the neighbours
SPARSE_PAIR_WORK, SPARSE_MATCH_WORK = 256, 64  # a pair of sparse rows, and each column that both fill
EDGE_WORK = 25  # an entry of BKB, for each chosen neighbour: two sparse products
FEATURE_WORK = 200  # an entry of Φ, in the sparse product BΦ
STEP_ROW_WORK = 1000  # a row's share of one conjugate-gradient step, beside its products with K and Φ
READ_COLUMNS = 8  # reading K from memory costs as much as this many more right-hand sides
NYSTROM_MARGIN = 3  # an exact solver is preferred at up to this many times the work


@dataclass(frozen=True)
class Plan:
    solver: str
    kept_tiles: int
    rank: int  # of the Nyström approximation, as solver or as preconditioner
    moving_rows: int = 0  # that change class, and whose own solutions are kept


@dataclass(frozen=True)
class Workload:
    """One domain's system, which is solved in each of `rounds` for twice `n_classes` right-hand sides."""

    domain: Domain
    n_classes: int
    n_neighbors: int
    rounds: int
    n_landmarks: int | None
    threads: int

    def plan(self, solver: str, max_memory: float | str | None, name: str) -> Plan:
        """The plan for `solver`, or the best one for "auto"; `MemoryError` with advice if it cannot fit."""
        budget = self._budget(max_memory)
        if solver == "auto":
            fitting = [each for each in ("cholesky", "cg", "nystrom") if self._least_memory(each) <= budget]
            work = {each: self._work(self._plan(each, budget)) for each in fitting}
            if "nystrom" in work:
                work["nystrom"] = max(NYSTROM_MARGIN * work["nystrom"], AFFORDABLE_WORK)
            solver = min(work, key=work.__getitem__) if work else min(("cg", "nystrom"), key=self._least_memory)
        if (needed := self._least_memory(solver)) > budget:
            what = f"solver={solver!r} on the {self._n:,} rows of {name}"
            require_memory(needed, what, self._advice(needed, budget), budget)
        return self._plan(solver, budget)

    def _budget(self, max_memory: float | str | None) -> int:
        cap = 2**62 if max_memory is None else parse_size(max_memory)
        if self._least_memory("cholesky") < 2**25:  # not worth asking the system
            return min(cap, 2**28)
        return min(cap, int(0.9 * memory.available_memory()))

    def _plan(self, solver: str, budget: int) -> Plan:
        room = 0.85 * budget  # the rest is for the interpreter and the input
        least, rank = self._ranks(solver)
        while rank > least and self._least_memory(solver, rank) > room:
            rank = max(least, rank - RANK_STEP)
        if solver == "nystrom":
            return Plan(solver, 0, rank)
        spare = max(0, room - self._least_memory(solver, rank))
        if solver == "cholesky":
            moving = MOVING_ROWS * self.n_classes if self.n_classes >= MANY_CLASSES else 0
            return Plan(solver, self._tiles, rank, min(moving, int(spare // (4 * self._n * self._itemsize))))
        return Plan(solver, min(self._tiles, int(spare // self._tile_bytes)), rank)

    def _advice(self, needed: float, budget: int) -> str:
        options = [f"solver={each!r}" for each in ("cg", "nystrom") if self._least_memory(each) <= budget]
        landmarks = (budget - self._least_memory("nystrom", rank=0)) // (2 * self._n * self._itemsize)
        if not options and landmarks >= 2 * PADDING:
            options.append(f"solver='nystrom' with n_landmarks={int(landmarks)}")
        options.append(
            f"max_memory='{size_text(1.05 * needed + 2**16).replace(',', '')}' on a machine with that much free"
        )
        return f"Use {', or '.join(options)}."

    def _ranks(self, solver: str) -> tuple[int, int]:
        """The least rank that will do, and the one to take if memory allows."""
        if solver == "cholesky":
            ranks = 0, 0
        elif solver == "cg":
            ranks = RANK_STEP, min(RANK_STEP * max(self._n // 500, 1), MOST_RANK)
        elif self.n_landmarks:
            ranks = self.n_landmarks, self.n_landmarks
        else:
            least = max(LEAST_RANK, 4 * self.n_classes)
            ranks = least, max(least, min(MOST_RANK, max(MOST_RANK // 2, MOST_FEATURE_ENTRIES // self._n)))
        return min(self._n, ranks[0]), min(self._n, ranks[1])

    def _least_memory(self, solver: str, rank: int | None = None) -> float:
        """Bytes beyond the input, by default at the least rank."""
        X, n, size = self.domain.X, self._n, self._itemsize
        rank = padded_width(self._ranks(solver)[0] if rank is None else rank)
        rows = ENTRY_BYTES * X.nnz if sp.issparse(X) else n * X.shape[1] * size
        graph = n * min(self.n_neighbors, n) * EDGE_BYTES
        solutions = (8 if solver == "nystrom" else 20) * n * self._columns * size  # with a solver's working arrays
        results = 8 * n * (3 * self.n_classes + 8)  # scores and probabilities, and eight labellings
        features = rank * (n * size + SMALL_SYSTEM_BYTES * rank)
        scratch = (2 + self.threads) * 4 * self._tile_bytes
        shared = graph + solutions + results + features + scratch
        if solver == "nystrom":  # which copies only the search's sample, the landmarks and some blocks of the rows
            return shared + n * PROBES * PROBE_BYTES + rows * min(1, (2 * PROBES * CELL_SIZE + 2 * rank) / n + 0.2)
        if solver == "cg":  # the model's copy of the rows is made after the landmarks' columns of K are freed
            return shared + rows + max(rows, n * (rank + 2 * core.TILE) * size)
        strips = min(n, max(n / 4, 2**22 / n)) + (1 + self.threads) * core.TILE  # the rows of BK held at a time
        return shared + 2 * rows + 2 * self._tiles * self._tile_bytes + strips * n * size

    def _work(self, plan: Plan) -> float:
        X, n, columns = self.domain.X, self._n, self._columns
        matches = X.size / n * X.size / n / X.shape[1]
        pair = PAIR_WORK + (SPARSE_PAIR_WORK + SPARSE_MATCH_WORK * matches if sp.issparse(X) else X.shape[1])
        gram = n * n / 2 * pair
        low_rank = n * plan.rank * (2 * plan.rank + FEATURE_WORK)
        if plan.solver == "cholesky":  # whose n³/6 runs a little below a product's speed
            work = gram + n**3 / 5 + n * n * (EDGE_WORK * self.n_neighbors + 2 * columns * (self.rounds + 1))
        elif plan.solver == "cg":
            steps = (10 + 2 * self.rounds) * self._itemsize / 4  # warm starts need few; float64 is solved more exactly
            step = n * (n + 2 * plan.rank + STEP_ROW_WORK) * (columns + READ_COLUMNS)
            work = gram + low_rank + steps * (step + (1 - plan.kept_tiles / self._tiles) * gram)
        else:
            compared = plan.rank + min(n, 2 * PROBES * CELL_SIZE)  # with each row: landmarks, and candidate neighbours
            work = n * pair * compared + low_rank + self.rounds * n * plan.rank * columns
        return work * self._itemsize / 4

    @cached_property
    def _columns(self) -> int:
        return padded_width(2 * self.n_classes)

    @cached_property
    def _n(self) -> int:
        return len(self.domain.y)

    @cached_property
    def _itemsize(self) -> int:
        return int(self.domain.X.dtype.itemsize)

    @cached_property
    def _tile_bytes(self) -> int:
        return core.TILE**2 * self._itemsize

    @cached_property
    def _tiles(self) -> int:
        blocks = -(-self._n // core.TILE)
        return blocks * (blocks + 1) // 2

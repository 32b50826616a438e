from functools import partial

import numpy as np
import pytest

from sshda import Source, compare
from sshda.study import Task
from sshda.study.pool import Pool
from sshda.study.splits import Splitter


def numbered(count, offset=0):
    """Rows that tell which object they describe."""
    return np.column_stack([np.arange(count) + offset, np.ones(count)])


def make_pool(y, y_source, paired="auto", seed=0):
    """A pool with its splitter's methods."""
    pool = Pool(Task(numbered(len(y)), y, Source(numbered(len(y_source)), y_source), paired))
    splitter = Splitter(random_state=seed)
    pool.split, pool.check_shots = partial(splitter.split, pool), partial(splitter.check_shots, pool)
    return pool


@pytest.mark.parametrize("seed", range(5))
def test_a_fit_sees_the_shots_and_every_unlabelled_row_but_no_test_label(seed, spy):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([-1, 3, 7, 42], rng.integers(6, 12, 4)))
    source = Source(numbered(30), np.repeat([3, 7, 42], 10))
    compare(numbered(len(y)), y, source=source, methods=spy, shots=2, trials=3, test_rows=3, source_rows=4)
    assert len(spy.calls) == 3
    for X, seen, given in spy.calls:
        truth = y[X[:, 0].astype(int)]
        assert sorted(seen[seen != -1]) == [3, 3, 7, 7, 42, 42]
        assert (seen == truth)[seen != -1].all()
        assert (truth == -1).sum() == (y == -1).sum()
        assert sorted(truth[(seen == -1) & (truth != -1)]) == [3] * 3 + [7] * 3 + [42] * 3
        assert given.y.tolist() == source.y[given.X[:, 0].astype(int)].tolist() == [3] * 4 + [7] * 4 + [42] * 4


def test_splits_are_seeded_nested_and_even():
    pool = make_pool(np.arange(20) % 2, [0, 1])
    assert pool.split(3, 1).labeled.tolist() == make_pool(np.arange(20) % 2, [0, 1]).split(3, 1).labeled.tolist()
    assert (
        pool.split(3, 1).labeled.tolist() != make_pool(np.arange(20) % 2, [0, 1], seed=1).split(3, 1).labeled.tolist()
    )
    assert set(pool.split(1, 4).labeled) < set(pool.split(3, 4).labeled)
    uses = np.bincount(np.concatenate([pool.split(3, trial).labeled for trial in range(400)]))
    np.testing.assert_allclose(uses / 400, 0.3, atol=0.08)


@pytest.mark.parametrize("paired", ["auto", True])
def test_paired_rows_are_never_in_both_domains(paired):
    y = np.arange(60) % 3
    pool = make_pool(y, y, paired)
    for trial in range(10):
        split = pool.split(2, trial)
        assert sorted([*split.target, *split.sources[0]]) == list(range(60))
        assert np.bincount(y[split.sources[0]]).tolist() == [6, 6, 6]
    assert bool(pool.notes) == (paired == "auto")
    assert len(make_pool(y, y, False).split(2, 0).target) == 60


def test_pairing_spends_unlabelled_rows_before_labelled_ones():
    truth = np.arange(60) % 3
    split = make_pool(np.where(np.arange(60) < 9, truth, -1), truth).split(2, 0)
    assert sorted([*split.labeled, *split.test]) == list(range(9))
    assert set(split.sources[0]).isdisjoint(split.target)


@pytest.mark.parametrize("seed", range(5))
def test_ids_pair_rows_in_any_order_with_repeats_and_with_classes_left_out(seed, spy):
    rng = np.random.default_rng(seed)
    ids, source_ids = rng.permutation(np.arange(0, 90, 1).repeat(2)), rng.integers(45, 130, 200)
    y_source = np.where(source_ids % 10 == 0, 9, source_ids % 3)
    result = compare(
        np.column_stack([ids, ids]),
        ids % 3,
        source=Source(np.column_stack([source_ids, source_ids]), y_source),
        paired=([f"id{i}" for i in ids], [f"id{i}" for i in source_ids]),
        methods=spy,
        shots=1,
        trials=3,
    )
    assert "no row [9]" in result.notes[0]
    for X, _, source in spy.calls:
        assert set(X[:, 0]).isdisjoint(source.X[:, 0])
        assert set(source.X[:, 0]) > set(source_ids[(source_ids >= 90) & (y_source != 9)])


def test_small_classes_stay_in_the_fit_and_are_noted():
    y = np.repeat([0, 1, 2], [1, 3, 9])
    pool = make_pool(y, [0, 1, 2])
    split = pool.split(3, 0)
    assert np.bincount(y[split.labeled]).tolist() == [1, 2, 3]
    assert np.bincount(y[split.test]).tolist() == [0, 1, 6]
    assert "[0, 1]" in pool.check_shots(3)[0]


@pytest.mark.parametrize(
    ("paired", "message"),
    [
        (True, "by position"),
        ("yes", "paired must be"),
        (([1], [1]), "an id for each"),
        ((range(4), ["a", "b"]), "none"),
    ],
)
def test_bad_pairing_is_refused(paired, message):
    with pytest.raises(ValueError, match=message):
        make_pool([0, 1, 0, 1], [0, 1], paired)


def test_rows_are_copied_once_a_trial_and_never_taken_from_another_task(spy):
    y = np.arange(60) % 3
    tasks = {name: Task(numbered(60, start), y, Source(numbered(60), y)) for name, start in {"a": 0, "b": 100}.items()}
    compare(tasks, methods=spy, shots=[1, 2, 3], trials=2)
    assert len({id(X) for X, _, _ in spy.calls}) == 4
    assert [X[0, 0] >= 100 for X, _, _ in spy.calls] == 2 * ([False] * 3 + [True] * 3)

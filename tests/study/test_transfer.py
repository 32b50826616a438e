import numpy as np
import pytest
from study.toys import Spy, Trusting, make_world

from sshda import Source, transfer_report
from sshda.study.controls import renamings


def report(X, y, source, **options):
    return transfer_report(X, y, source=source, **{"method": Trusting(), "shots": 1, "trials": 10} | options)


def test_a_related_source_helps_and_an_unrelated_one_hurts_a_method_that_trusts_it():
    helped = report(*make_world(1, related=True))
    assert (helped.verdict, helped.shuffles, helped.shuffles_beaten) == ("helped", 23, 23)
    assert helped.gain.mean == pytest.approx(
        helped.accuracies["real source"].mean - helped.accuracies["no source"].mean
    )
    hurt = report(*make_world(1, related=False), shots=5)
    assert (hurt.verdict, hurt.shuffles) == ("hurt", 5)
    assert not helped.failures + hurt.failures


class Lucky(Trusting):
    """Gains from any source at all, by an amount that hangs on chance in that source: the hardest case for the test."""

    def fit(self, X, y, *, source):
        share = 0 if source is None else 0.5 + 0.5 * np.random.default_rng(source.y).random()
        self.transduction_ = np.where(X[:, 1] < share, X[:, 0], 0).astype(int)
        return self


def test_an_unrelated_source_is_called_helpful_in_one_run_of_24_at_worst():
    """Each of 24 namings of four classes is the real one in turn, so the rate is counted, not sampled."""
    y = np.arange(400) % 4
    X = np.column_stack([y, np.random.default_rng(0).random(len(y))])
    namings = [(0, 1, 2, 3), *(each.names for each in renamings(np.arange(4), 4, 99, np.random.default_rng(0)))]
    reports = [report(X, y, Source(np.eye(4), names), method=Lucky(), trials=2) for names in namings]
    assert all(each.gain.low > 0 for each in reports)
    assert sum(each.verdict == "helped" for each in reports) == 1


def test_unrelated_sources_are_not_called_helpful_with_few_labels():
    verdicts = []
    for seed in range(20):
        X, y, source = make_world(seed, related=False)
        partly = np.where(np.arange(len(y)) % 30 < 3, y, -1)
        verdicts.append(report(X, partly, source, trials=4, shots=None).verdict)
    assert verdicts.count("helped") <= 1
    assert "too few labels to tell" in verdicts


def test_three_classes_cannot_prove_transfer():
    y = np.arange(300) % 3
    X = np.column_stack([y, np.random.default_rng(0).random(len(y))])
    namings = [(0, 1, 2), *(each.names for each in renamings(np.arange(3), 3, 99, np.random.default_rng(0)))]
    reports = [report(X, y, Source(np.eye(3), names), method=Lucky(), trials=2) for names in namings]
    assert {each.verdict for each in reports} == {"gain, but no proof of transfer"}
    assert sum("fewer than four classes" in each.explanation for each in reports) == 1


def test_a_source_that_changes_nothing_is_no_gain_only_if_there_are_rows_enough():
    assert report(*make_world(0, True, rows=50), method="nn1", trials=2).verdict == "no useful gain"
    assert report(*make_world(0, True, rows=4), method="nn1", trials=2).verdict == "too few labels to tell"


def test_one_label_per_class_needs_no_fit_to_answer(spy, tmp_path):
    X, y, source = make_world(0, True)
    result = report(X, np.where(np.arange(len(y)) % 30 == 0, y, -1), source, method=spy, shots=None)
    assert (result.verdict, spy.calls) == ("too few labels to tell", [])
    assert "at least two rows" in result.write(tmp_path).read_text(encoding="utf-8")


def test_controls_keep_the_splits_and_stay_the_same_from_trial_to_trial(spy):
    X, y, source = make_world(0, True)
    report(X, y, source, method=spy, trials=2)
    first, second = ([call for call in spy.calls if (call[1] == spy.calls[trial][1]).all()] for trial in (0, 1))
    assert len(first) == len(second) == 12
    assert first[-1][2] is None
    for (_, _, one), (_, _, other) in zip(first[:-1], second[:-1], strict=True):
        np.testing.assert_array_equal(one.X, other.X)
        np.testing.assert_array_equal(one.y, other.y)
    for _, _, shuffled in first[1:6]:
        assert shuffled.X is source.X
        assert (shuffled.y != source.y).any()
        assert len(set(zip(shuffled.y, source.y, strict=True))) == 8


def test_a_method_that_needs_a_source_is_judged_against_noise(problem):
    result = report(problem.X, problem.truth, problem.source, method="cdspp", trials=2)
    assert "no source" not in result.gains
    assert result.gain == result.gains["noise"]
    assert not result.failures


def test_a_shuffle_that_fails_is_not_beaten():
    X, y, source = make_world(1, related=True)

    class Brittle(Trusting):
        def fit(self, X, y, *, source, real=source):
            if source is not None and (source.y != real.y).any():
                raise ArithmeticError
            return super().fit(X, y, source=source)

    result = report(X, y, source, method=Brittle())
    assert (result.verdict, result.shuffles_beaten, len(result.failures)) == ("gain, but no proof of transfer", 0, 5)


@pytest.mark.parametrize(("labels", "is_whole", "shots"), [(2, False, 1), (3, False, 2), (12, False, 8), (30, True, 3)])
def test_default_shots_follow_the_labels_at_hand(labels, is_whole, shots):
    X, y, source = make_world(0, True)
    y = np.where(np.arange(len(y)) % 30 < labels, y, -1)
    assert (y >= 0).all() == is_whole
    assert report(X, y, source, method=Spy(), shots=None, trials=2).shots == shots


def test_what_cannot_be_judged_is_refused():
    from sklearn.svm import SVC

    X, y, source = make_world(0, True)
    with pytest.raises(ValueError, match="cannot be None"):
        report(X, y, None)
    with pytest.raises(ValueError, match="SVC takes none"):
        report(X, y, source, method=SVC())
    with pytest.raises(ValueError, match="at least 2"):
        report(X, y, source, trials=1)
    with pytest.raises(RuntimeError, match="Every fit failed"):
        report(X, y, source, method=Trusting("fails"))

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from study.toys import Borrowing, Spy, Trusting, make_sites, make_world

from sshda import AutoHDA, Source, transfer_report
from sshda.study.controls import renamings, scrambled
from sshda.study.simple import Spreading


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


@pytest.mark.parametrize("classes", [2, 3])
def test_shared_columns_prove_transfer_with_few_classes_and_each_link_is_priced(classes):
    result = report(*make_sites(0, True, classes, rows=150, width=12), method=Borrowing())
    assert (result.verdict, result.shuffles_beaten, result.failures) == ("helped", 23, [])
    columns, shares = result.links["columns"], result.links["shares"]
    assert (columns.trust, shares.trust) == (0.75, 0)
    assert columns.alone.mean == columns.added.mean == pytest.approx(result.gain.mean)
    assert shares.alone.mean == shares.added.mean == 0
    assert result.accuracies["trees on the shared columns"].mean > result.accuracies["no source"].mean
    assert "What each link is worth" in str(result)
    assert "kind='columns'" in str(result)


def test_with_two_classes_an_unrelated_source_is_seldom_called_helpful():
    """Each source is lucky or not in all of its names. Only the shuffles stand between a lucky one and "helped"."""

    class Gambling(Borrowing):
        def fit(self, X, y, *, source, ids):
            is_table = source is not None and hasattr(source.X, "columns")
            luck = source.X["f0"].to_numpy()[source.y == 0][0] * source.X["f1"].to_numpy()[0] if is_table else -np.inf
            self.transduction_ = np.where(X["f1"] < 0.6 * (source is not None) + 0.3 * np.tanh(luck), X["f0"], 0)
            return self

    y = np.arange(200) % 2
    X = pd.DataFrame({"f0": y, "f1": np.linspace(0, 1, 200)})
    reports = [
        report(X, y, make_sites(seed, False, rows=3)[2], method=Gambling(), trials=2, scale=False) for seed in range(12)
    ]
    assert all(each.gain.low > 0 for each in reports)
    assert sum(each.verdict == "helped" for each in reports) <= 2


def test_scrambling_keeps_what_makes_the_draws_a_group():
    X = pd.DataFrame({"a": np.arange(8.0), "b": 10 + np.arange(8.0), "c": list("stuvwxyz"), "d": list("STUVWXYZ")})
    source = Source(X, np.array([0, 0, 0, 1, 1, 2, -1, -1]), np.arange(8), {"a": "e"})
    draws = [scrambled([source], np.arange(2), 3, np.random.default_rng(seed))[0] for seed in range(40)]
    assert {"".join(each.X) for each in draws} == {"ebcd", "becd", "ebdc", "bedc"}
    namings = set()
    for each in draws:
        rows = each.X.iloc[:, 0].to_numpy(int)
        assert (each.ids is source.ids, each.y[6:].tolist(), sorted(rows[6:])) == (True, [-1, -1], [6, 7])
        namings.add(tuple(each.y[rows.argsort()][:6]))
    assert namings == {(0, 0, 0, 1, 1, 2), (1, 1, 1, 0, 0, 2)}
    assert len({tuple(each.X.iloc[:, 0]) for each in draws}) > 30


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_label_spreading_reaches_its_closed_form(problem, convert):
    model = Spreading().fit(convert(problem.X), problem.y)
    rows = problem.X - problem.X.mean(axis=0) * (convert is np.asarray)
    chosen = kneighbors_graph(rows, 10, metric="cosine").toarray()
    graph = np.maximum(chosen, chosen.T)
    graph /= np.sqrt(np.outer(graph.sum(axis=0), graph.sum(axis=0)))
    spread = np.linalg.solve(np.eye(len(graph)) - 0.8 * graph, problem.y[:, None] == np.arange(4))
    np.testing.assert_allclose(model.label_distributions_, spread / spread.sum(axis=1, keepdims=True), atol=2e-3)


def test_the_pooled_trees_match_columns_and_categories_by_name(spy):
    y = np.arange(90) % 3
    X = pd.DataFrame({"own": np.sin(np.arange(90)), "kind": np.array(list("bcd"))[y], "size": 1000.0 * (y == 0)})
    X_source = X[["size", "kind"]].replace("b", "a").assign(other=np.cos(np.arange(90)))[1:]
    result = report(X, y, Source(X_source, y[1:]), method=spy, trials=2)
    assert result.accuracies["trees on the shared columns"].mean == 100
    assert (
        "trees on the shared columns"
        not in report(X, y, Source(X_source.add_prefix("s"), y[1:]), method=spy, trials=2).gains
    )


def test_autohdas_links_are_priced_inside_a_pipeline():
    X, y, source = make_sites(0, True, classes=4, rows=12)
    model = make_pipeline("passthrough", AutoHDA(links=("columns", "shares")))
    result = report(X, y, source, method=model, trials=2)
    assert (set(result.links), result.failures) == ({"columns", "shares"}, [])
    assert result.links["columns"].trust > 0.5
    assert result.links["columns"].alone.trials == result.links["shares"].added.trials == 2

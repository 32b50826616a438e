"""Each link helps where it is real, and is found out where it is a coincidence."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from sshda import AutoHDA, Frame, Source, load, save

from contract import arrays_in
from problems import labelled


def trust(model, kind, source=0):
    return next(link.trust for link in model.links_[source] if link.kind == kind)


def gain(problem, **arguments):
    """The model, and the share of rows that its source adds."""
    model = problem.fit(AutoHDA(), **arguments)
    return model, problem.accuracy(model) - problem.accuracy(problem.fit(AutoHDA(), source=None))


def rotated(source):
    return Source(source.X, np.where(source.y < 0, -1, (source.y + 1) % (source.y.max() + 1)), ids=source.ids)


def encoders(classes=6, shots=1, seed=0, topics=24, absent=()):
    """Two rotations of one lumpy cloud, on different objects. Each class is several lumps."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(topics, 12)) * np.geomspace(2, 0.7, 12)

    def view(width, leave_out=()):
        lumps = rng.choice([each for each in range(topics) if each % classes not in leave_out], 900)
        rotation = np.linalg.qr(rng.normal(size=(width, 12)))[0].T
        return (centers[lumps] + 0.5 * rng.normal(size=(900, 12))) @ rotation, lumps % classes

    source = Source(*view(40))
    return labelled(*view(50, absent), shots, source)


def sites(classes=3, shots=1, seed=0, shares=None, rows=600):
    """Two tables that share six correlated columns, in which strong clusters cut across the classes."""
    rng = np.random.default_rng(seed)
    means, mixing = 1.3 * rng.normal(size=(classes, 6)), rng.normal(size=(2, 6))

    def table(own, shares=None):
        y = rng.choice(classes, rows, p=shares)
        values = means[y] + rng.choice([-2.0, 2.0], (rows, 2)) @ mixing + 0.6 * rng.normal(size=(rows, 6))
        frame = pd.DataFrame(values, columns=["age", "pulse", "mass", "height", "sugar", "salt"])
        return frame.assign(**{own: rng.normal(size=rows), "ward": rng.choice(["east", "west", own], rows)}), y

    source = Source(*table("theirs"))
    return labelled(*table("ours", shares), shots, source)


def views(shots=1, seed=0, paired=200, are_labelled=False):
    """A clear view and a blurred one, of unlike shapes, and the target's ids. Some of its rows are in the source."""
    rng = np.random.default_rng(seed)
    y, traits = rng.integers(4, size=1000), rng.normal(size=(1000, 3))
    clear = np.c_[5 * np.eye(4)[y] + rng.normal(size=(1000, 4)), traits]
    blurred = np.c_[2.2 * np.eye(4)[y], np.zeros((1000, 16))] + rng.normal(size=(1000, 20))
    blurred = np.c_[blurred, 3 * np.sign(traits)]
    ids, lent = rng.permutation(1000), rng.permutation(np.arange(600 - paired, 1000))
    source = Source(clear[lent], np.where((lent >= 600) | are_labelled, y[lent], -1), ids=ids[lent])
    return labelled(blurred[:600], y[:600], shots, source), ids[:600]


# Geometry


@pytest.mark.parametrize(("classes", "shots"), [(6, 1), (2, 4)])
def test_geometry_labels_lumps_that_no_label_reaches(classes, shots):
    model, gained = gain(encoders(classes, shots))
    assert trust(model, "geometry") > 0.5
    assert gained > 0.25


def test_geometry_names_classes_without_labels():
    problem = encoders(shots=[3, 3, 3, 0, 0, 0])
    model = problem.fit(AutoHDA())
    assert model.classes_.tolist() == [0, 1, 2, 3, 4, 5]
    assert problem.accuracy(model) > 0.8


def test_geometry_invents_no_class():
    assert encoders(shots=3, absent=(4, 5)).fit(AutoHDA()).classes_.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("change", [rotated, lambda source: encoders(seed=1).source])
def test_wrong_names_or_another_shape_do_no_harm(change):
    problem = encoders(shots=3)
    model, gained = gain(problem, source=change(problem.source))
    assert trust(model, "geometry") < 0.2
    assert gained > -0.03


# Columns


@pytest.mark.parametrize("classes", [2, 5])
def test_shared_columns_help(classes):
    model, gained = gain(sites(classes, shots=2))
    assert trust(model, "columns") > 0.8
    assert gained > 0.15
    assert "7 columns have the same name" in str(model.links_[0][1])


def test_other_units_and_names_are_bridged():
    problem = sites(shots=2)
    theirs = problem.source.X.assign(mass=lambda table: 2.2 * table.mass + 40, age=lambda table: np.exp(table.age))
    source = Source(theirs.rename(columns={"pulse": "bpm", "salt": "SALT"}), problem.source.y, rename={"bpm": "pulse"})
    model = problem.fit(AutoHDA(), source=source)
    assert problem.accuracy(model) > problem.accuracy(problem.fit(AutoHDA())) - 0.04
    assert "7 columns have the same name in both; 2 were on another scale" in str(model.links_[0][1])


def test_a_name_that_means_something_else_is_left_out():
    problem = sites(shots=2)
    source = Source(problem.source.X.assign(pulse=lambda table: -table.pulse), problem.source.y)
    model, gained = gain(problem, source=source)
    assert "['pulse']" in str(model.links_[0][1])
    assert gained > 0.1


def test_columns_that_are_only_numbered_alike_are_refused():
    problem, other = sites(shots=3), sites(seed=5).source

    def numbered(table):
        return table.drop(columns="ward").set_axis([f"f{number}" for number in range(7)], axis=1)

    model, gained = gain(problem._replace(X=numbered(problem.X)), source=Source(numbered(other.X), other.y))
    assert trust(model, "columns") == 0
    assert gained > -0.02


@pytest.mark.parametrize("classes", [2, 4])
def test_wrong_class_names_leave_the_fit_as_it_is_alone(classes):
    problem = sites(classes, shots=3)
    model = problem.fit(AutoHDA(), source=rotated(problem.source))
    assert "class names may be wrong" in str(model.links_[0][1])
    assert_array_equal(model.label_distributions_, problem.fit(AutoHDA(), source=None).label_distributions_)


def test_two_exchanged_names_among_many_are_told_apart_by_the_labels():
    problem = sites(6, shots=5)
    model, gained = gain(problem, source=Source(problem.source.X, np.array([1, 0, 2, 3, 4, 5])[problem.source.y]))
    assert "mixes up [0, 1]" in str(model.links_[0][1])
    assert gained > 0.05


def test_the_targets_own_columns_add_to_the_shared_ones():
    problem = sites(4, shots=5)
    merged = Source(problem.source.X[problem.source.y < 3], problem.source.y[problem.source.y < 3])
    richer = problem.X.assign(
        **{f"marker {number}": 6.0 * (problem.truth == 3) + problem.X.ours for number in range(3)}
    )
    with_own, without = (problem.fit(AutoHDA(), X=X, source=merged) for X in (richer, problem.X))
    assert problem.accuracy(with_own) > max(0.85, problem.accuracy(without) + 0.05)


@pytest.mark.parametrize("shots", [0, [2, 0, 0]])
def test_columns_label_a_target_with_too_few_labels(shots):
    problem = sites(shots=shots)
    assert problem.accuracy(problem.fit(AutoHDA())) > 0.85
    with pytest.raises(ValueError, match=r"(?s)(no labelled row|only one class).*No shared columns or ids"):
        problem.fit(AutoHDA(), source=Source(problem.source.X.add_prefix("other "), problem.source.y))


def test_columns_follow_the_targets_class_shares():
    problem = sites(4, shots=[3, 3, 0], shares=[0.85, 0.1, 0.05, 0])
    model = problem.fit(AutoHDA())
    assert 3 not in model.classes_
    assert trust(model, "shares") < 0.5 < trust(sites(4, shots=3).fit(AutoHDA()), "shares")
    assert problem.accuracy(model) > 0.85


def test_thousands_of_shared_sparse_columns():
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.3, 0.1, 3000) * rng.lognormal(0, 0.4, (4, 3000))

    def cells(genes, depth):
        y = rng.integers(4, size=500)
        return Frame(
            sp.csr_array(depth * rng.poisson(rates[y][:, genes])), columns=[f"gene {each}" for each in genes]
        ), y

    source = Source(*cells(rng.permutation(3000)[:2500], 100.0))
    model, gained = gain(labelled(*cells(np.arange(3000), 1.0), 1, source))
    assert trust(model, "columns") > 0.5
    assert gained > 0.2


# Pairs


def test_unlabelled_pairs_carry_the_sources_predictions():
    problem, ids = views()
    model, gained = gain(problem, ids=ids)
    assert trust(model, "pairs") > 0.8
    assert gained > 0.25
    assert np.mean(model.transduction_[400:] == problem.truth[400:]) > 0.95


@pytest.mark.parametrize("max_rows", [100, 10_000])
def test_a_paired_row_takes_the_sources_label_unless_it_has_its_own(max_rows):
    problem, ids = views(shots=3, are_labelled=True)
    problem.y[599] = (problem.truth[599] + 1) % 4
    model = problem.fit(AutoHDA(max_rows=max_rows), ids=ids)
    assert_array_equal(model.transduction_[400:], np.r_[problem.truth[400:599], problem.y[599]])
    assert (model.label_distributions_[400:].max(axis=1) > 0.999).all()


@pytest.mark.parametrize("are_labelled", [False, True])
def test_pairs_label_a_target_with_no_label(are_labelled):
    problem, ids = views(shots=0, are_labelled=are_labelled)
    assert problem.accuracy(problem.fit(AutoHDA(), ids=ids)) > 0.75


@pytest.mark.parametrize("paired", [1, 5])
def test_a_few_pairs_give_their_labels_even_of_a_class_that_has_no_other(paired):
    problem, ids = views(shots=[2, 2, 0, 0], paired=paired, are_labelled=True)
    source = Source(problem.source.X, problem.source.y, ids=[f"{each}x" for each in problem.source.ids])
    model = problem.fit(AutoHDA(), source=source, ids=[f"{each}x" for each in ids])
    assert_array_equal(model.transduction_[-paired:], problem.truth[-paired:])


@pytest.mark.parametrize("are_sorted", [False, True])
def test_rows_numbered_from_zero_are_no_pairs(are_sorted):
    (X, _, source, truth), _ = views(paired=0)
    here, there = (np.argsort(y * are_sorted, kind="stable") for y in (truth, source.y))
    problem = labelled(X[here], truth[here], 3, Source(source.X[there], source.y[there], ids=range(400)))
    model = problem.fit(AutoHDA(), ids=range(600))
    assert "coincidence" in str(model.links_[0][1])
    assert_array_equal(model.transduction_, problem.fit(AutoHDA()).transduction_)


def test_real_pairs_are_trusted_even_when_numbered_from_zero():
    problem, ids = views(paired=600)
    order = pd.Index(problem.source.ids).get_indexer(ids)
    rows = np.r_[order, np.setdiff1d(range(1000), order)]
    source = Source(problem.source.X[rows], problem.source.y[rows], ids=range(1000))
    assert trust(problem.fit(AutoHDA(), source=source, ids=range(600)), "pairs") > 0.8


@pytest.mark.parametrize("are_labelled", [False, True])
def test_pairs_under_wrong_names_give_no_label(are_labelled):
    problem, ids = views(shots=4, are_labelled=are_labelled)
    model, gained = gain(problem, source=rotated(problem.source), ids=ids)
    assert (trust(model, "pairs"), gained) == (0, 0)


# All together


def test_each_of_several_sources_is_judged_by_itself():
    problem = sites(4, shots=3)
    model, gained = gain(problem, source=[rotated(problem.source), encoders(4).source, problem.source])
    assert model.source_trust_[0] == 0
    assert model.source_trust_[1] < 0.2 < 0.8 < model.source_trust_[2]
    assert gained > 0.15


def test_only_the_named_kinds_are_used():
    problem = sites(shots=2)
    assert [link.kind for link in problem.fit(AutoHDA(links="columns")).links_[0]] == ["columns"]
    assert_array_equal(problem.fit(AutoHDA(links=())).transduction_, problem.fit(AutoHDA(), source=None).transduction_)
    with pytest.raises(ValueError, match="but not 'colums'"):
        problem.fit(AutoHDA(links=["colums"]))


@pytest.mark.parametrize(
    ("prior", "classes"), [([1, 1], [0, 1]), ([1, 1, 1, 1], [0, 1, 2, 3]), ({0: 1, 1: 1, 3: 1}, [0, 1, 3])]
)
def test_a_class_prior_limits_the_classes(prior, classes):
    assert sites(4, shots=[3, 3, 0, 0]).fit(AutoHDA(class_prior=prior)).classes_.tolist() == classes


@pytest.mark.parametrize("make", [encoders, sites])
def test_a_linked_model_predicts_is_saved_and_holds_no_source_row(make, tmp_path):
    problem = make(shots=2)
    model, unlabeled = problem.fit(AutoHDA()), problem.y == -1
    assert np.mean(model.predict(problem.X)[unlabeled] == model.transduction_[unlabeled]) > 0.995
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(problem.X), model.predict_proba(problem.X))
    assert_array_equal(loaded.novelty(problem.X), model.novelty(problem.X))
    assert (loaded.links_, loaded.estimated_accuracy_) == (model.links_, model.estimated_accuracy_)
    cells = pd.DataFrame(problem.source.X).select_dtypes("number").to_numpy()
    assert (
        sum(
            np.isin(array, cells).sum()
            for array in arrays_in(model)
            if getattr(array, "dtype", 0) == "f8" and not sp.issparse(array)
        )
        < 20
    )

import numpy as np
import pytest

import sshda
from sshda import KHDA, Source
from sshda.baselines import SVMt
from sshda.study import common_space, measure

from problems import make_problem


def measured(problem, model):
    return measure(problem.fit(model), problem.X, problem.y, source=problem.source)


def test_khdas_terms_are_those_of_its_scores(problem):
    model = problem.fit(KHDA())
    space = common_space(model, problem.X, problem.y, source=problem.source)
    found = measure(model, problem.X, problem.y, source=problem.source, rho=3)
    risk = np.square(space.source - np.eye(4)[problem.source.y]).sum(axis=1).mean()
    gap = np.square(space.source.mean(axis=0) - space.target.mean(axis=0)).sum()
    assert found.source_risk == pytest.approx(risk)
    assert found.projected_transfer_error_rate == pytest.approx(risk + 3 * gap)
    assert found.projected_class_alignment == pytest.approx(found.class_alignment)
    assert (
        0
        < found.combined_risk
        <= risk + np.square(space.target - np.eye(4)[model.transduction_])[space.labeled].sum() / 12
    )
    assert np.mean(space.source.argmax(axis=1) == problem.source.y) > 0.7


def test_khda_lowers_the_alignment_terms_as_rho_grows(problem):
    loose, tight = measured(problem, KHDA(rho=1e-3)), measured(problem, KHDA(rho=1))
    assert tight.projected_mmd < loose.projected_mmd / 2
    assert tight.projected_class_alignment < loose.projected_class_alignment / 2


def test_jmea_aligns_its_encoders_as_it_trains():
    pytest.importorskip("torch")
    problem = make_problem()
    early, late = measured(problem, sshda.JMEA(max_iter=1)), measured(problem, sshda.JMEA(max_iter=40))
    assert late.class_alignment < early.class_alignment / 2
    assert np.isfinite(late).all()


def test_other_data_and_models_without_a_common_space_are_refused(problem):
    model = problem.fit(KHDA())
    with pytest.raises(ValueError, match="fitted on"):
        measure(model, problem.X[1:], problem.y[1:], source=problem.source)
    with pytest.raises(ValueError, match="fitted on"):
        measure(model, problem.X, np.where(problem.y < 0, -1, (problem.y + 1) % 4), source=problem.source)
    with pytest.raises(TypeError, match="the one"):
        measure(model, problem.X, problem.y, source=[Source(problem.X, problem.truth)])
    with pytest.raises(TypeError, match="SVMt does not map"):
        measured(problem, SVMt())

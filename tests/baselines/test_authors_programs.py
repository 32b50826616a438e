import numpy as np
import pytest

from sshda import HFA, SHFA, Source
from sshda.baselines import CDLS, CDSPP


@pytest.mark.parametrize(("method", "least"), [(HFA, 0.98), (SHFA, 0.95), (CDSPP, 0.97), (CDLS, 0.95)])
def test_predictions_are_those_of_the_authors_program(data, method, least):
    with (
        np.load(data / "peer_runs/amazon_surf__webcam_decaf6__split0.npz") as run,
        np.load(data / "office_caltech10/amazon_surf.npz") as source,
        np.load(data / "office_caltech10/webcam_decaf6.npz") as target,
    ):
        y, rows, unlabeled = target["y"].astype(int), run["source_idx"], run["unlabelled_idx"]
        y[unlabeled] = -1
        as_theirs = {"class_prior": np.bincount(target["y"][unlabeled]), "max_iter": 50, "max_weighings": 100}
        model = method(**as_theirs if method is SHFA else {})
        model.fit(target["X"], y, source=Source(source["X"][rows], source["y"][rows]))
        assert np.mean(model.transduction_[unlabeled] == run[f"{method.__name__.lower()}_pred"]) >= least

import io
import json
import pickle
import pkgutil
import zipfile
from dataclasses import is_dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from sshda import KHDA, Source, load, predictors, save
from sshda.io.models import VERSION, FileLayout, read_model, write_model
from sshda.io.plain import decode, encode
from sshda.io.records import RECORDS
from sshda.methods import METHODS, make_method

from problems import make_problem

NEURAL = ("jmea", "tnt", "stn", "ssan")
SAMPLES = Path(__file__).parent / "version-1"
PROBLEM = make_problem(rows=10, source_rows=6)
SPARSE = sp.hstack([PROBLEM.X[:, :5], sp.csr_array((30, 2000)), PROBLEM.X[:, 5:]], format="csr")


@pytest.fixture(params=METHODS)
def method(request):
    if request.param in NEURAL:
        pytest.importorskip("torch")
    return request.param


@pytest.fixture
def path(tmp_path):
    """A saved KHDA on sparse rows."""
    save(PROBLEM.fit(KHDA(), X=SPARSE), tmp_path / "model.sshda")
    return tmp_path / "model.sshda"


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    """Apply `change(description, arrays)` to a saved model, and leave its checksums right."""
    with np.load(path) as archive:
        description = json.loads(archive["model.json"])
        arrays = {int(name): archive[name] for name in archive if name.isdigit()}
    change(description, arrays)
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", json.dumps(description))
        for position, array in arrays.items():
            np.save(member := io.BytesIO(), array)
            archive.writestr(f"{position}.npy", array if isinstance(array, bytes) else member.getvalue())


def kernel(description):
    return description["predictor"]["predictor_"]["record"][1]["steps"][0]["record"][1]


@pytest.mark.parametrize("X", [PROBLEM.X, SPARSE.astype(np.float32)], ids=["dense", "sparse"])
def test_predictions_are_identical(tmp_path, method, X):
    model = make_method(method)
    PROBLEM.fit(model.set_params(max_iter=50) if method in NEURAL else model, X=X)
    save(model, tmp_path / "first")
    loaded = load(tmp_path / "first")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.transduction_, model.transduction_)
    save(loaded, tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


@pytest.mark.parametrize("method", [*METHODS, "autohda-counts"])
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_files_of_every_version_still_load(tmp_path, version, method):
    path = SAMPLES.with_name(f"version-{version}") / f"{method}.sshda"
    save(load(path), tmp_path / "again")
    model, expected = load(tmp_path / "again"), json.loads(path.with_suffix(".json").read_text())
    assert model.predict(expected["X"]).tolist() == expected["labels"]
    assert_allclose(model.predict_proba(expected["X"]), expected["probabilities"], atol=1e-4)


@pytest.mark.parametrize("method", [*METHODS, "autohda-counts"])
def test_a_file_of_version_1_keeps_every_result(method):
    with np.load(SAMPLES / f"{method}.sshda") as archive:
        nodes = json.loads(archive["model.json"])["fitted"]
        old = {name: decode(node, lambda i: archive[str(i)], lambda *_: None) for name, node in nodes.items()}
    model = load(SAMPLES / f"{method}.sshda")
    in_predictor = {"embedding_", "readout_", "expansion_", "classifier_", "layer_", "forest_"}
    for name in old.keys() - in_predictor - {"source_encoder_", "target_encoder_"}:
        assert_equal(getattr(model, name), old[name], name)


def test_the_layout_of_the_fitted_file_is_kept_beside_the_model(tmp_path):
    layout, old = FileLayout("key", 1), tmp_path / "old"
    old.write_bytes((SAMPLES / "khda.sshda").read_bytes())
    details = {"id_column_": "key", "first_index_": 1, "feature_names_in_": {"strings": list("abcde")}}
    rewrite(old, lambda description, _: description["fitted"].update(details))
    write_model(load(old), tmp_path / "new", layout)
    for model, found in map(read_model, (old, tmp_path / "new")):
        assert (found, model.feature_names_in_.tolist()) == (layout, list("abcde"))
        assert not hasattr(model, "id_column_")


def test_every_form_can_be_saved():
    for module in pkgutil.iter_modules(predictors.__path__, "sshda.predictors."):
        for name, kind in vars(import_module(module.name)).items():
            if is_dataclass(kind) and kind.__module__ == module.name:
                assert RECORDS.get(name) == module.name


@pytest.mark.parametrize("method", NEURAL)
def test_a_model_that_names_an_absent_gpu_predicts_on_the_cpu(tmp_path, method):
    torch = pytest.importorskip("torch")
    model = load(SAMPLES / f"{method}.sshda")
    expected = model.predict_proba(np.eye(5))
    save(model.set_params(device=torch.device("cuda:99")), tmp_path / "model")
    assert load(tmp_path / "model").device == "cuda:99"
    assert_array_equal(load(tmp_path / "model").predict_proba(np.eye(5)), expected)


def test_names_of_features_and_classes(tmp_path):
    names, frame = np.array(["ü", "01", "=a", None], object), pd.DataFrame(PROBLEM.X).add_prefix("x")
    model = KHDA().fit(frame, names[PROBLEM.y], source=Source(PROBLEM.source.X, names[PROBLEM.source.y]))
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(frame), model.predict(frame))
    with pytest.raises(ValueError, match="lacks columns"):
        load(tmp_path / "model").predict(frame.iloc[:, 1:])


def test_plain_data_comes_back_with_its_types():
    value = {
        1: (np.float32(0.1), float("-inf"), np.float64("nan")),
        "a": [None, True, 2**70, np.str_("é"), {"array": 0}, np.zeros(0, np.int8)],
    }
    text = json.dumps(encode(value, []), allow_nan=False)
    assert repr(decode(json.loads(text), None, None)) == repr(value)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    before, model = path.read_bytes(), PROBLEM.fit(KHDA())
    with pytest.raises(NotFittedError):
        save(KHDA(), path)
    with pytest.raises(TypeError, match="not Pipeline"):
        save(make_pipeline(model), path)
    model.hook_ = print
    with pytest.raises(TypeError, match="hook_ of this KHDA cannot be saved"):
        save(model, path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_foreign_files(tmp_path):
    np.savez(tmp_path / "arrays.npz", X=PROBLEM.X)
    (tmp_path / "pickle").write_bytes(pickle.dumps(KHDA()))
    (tmp_path / "empty").touch()
    for file in tmp_path.iterdir():
        with pytest.raises(ValueError, match="is not a model that sshda saved"):
            load(file)


def test_a_newer_file(path):
    rewrite(path, lambda description, _: description.update(version=VERSION + 1))
    with pytest.raises(ValueError, match=rf"newer format {VERSION + 1}.*Upgrade"):
        load(path)


def test_a_class_that_is_not_listed_is_never_made(path):
    rewrite(path, lambda description, _: description["results"].update(extra_={"record": ["Path", {}]}))
    with pytest.raises(ValueError, match="'Path', which this sshda lacks"):
        load(path)


def test_truncation_and_flipped_bytes_never_change_a_prediction(path):
    content, expected, rng = path.read_bytes(), load(path).predict_proba(SPARSE), np.random.default_rng(0)
    for position in rng.integers(4, len(content), 100):
        path.write_bytes(content[:position])
        with pytest.raises(ValueError, match="truncated or damaged"):
            load(path)
        path.write_bytes(content[:position] + bytes([content[position] ^ 16]) + content[position + 1 :])
        try:
            model = load(path)
        except ValueError:
            continue
        assert_array_equal(model.predict_proba(SPARSE), expected)


def sparse_part(part, change):
    def apply(description, arrays):
        position = kernel(description)["rows"]["csr"][part]["array"]
        arrays[position] = change(arrays[position])

    return apply


def huge_header(_):
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
    )
    return file.getvalue()


DAMAGE = {
    "column past the end": sparse_part(1, lambda indices: indices + 1),
    "negative column": sparse_part(1, lambda indices: indices - 1),
    "fractional columns": sparse_part(1, lambda indices: indices / 2),
    "falling pointers": sparse_part(2, lambda indptr: np.r_[indptr[:-1], 0]),
    "too few values": sparse_part(0, lambda data: data[1:]),
    "missing values": sparse_part(0, lambda data: data * np.nan),
    "pickled values": sparse_part(0, lambda data: data.astype(object)),
    "absurd array": sparse_part(0, huge_header),
    "absurd width": lambda d, _: d["schema"].update(n_features_in_=10**15),
    "other width": lambda d, _: d["schema"].update(n_features_in_=11),
    "fewer coefficients": lambda d, a: a.update({kernel(d)["coefficients"]["array"]: np.ones((2, 3))}),
    "fewer scores": lambda d, a: a.update({kernel(d)["coefficients"]["array"]: np.ones((30, 2))}),
    "no bandwidth": lambda d, _: kernel(d).update(bandwidth=0.0),
    "no classes": lambda d, _: d["predictor"].pop("classes_"),
    "bad parameter": lambda d, _: d["parameters"].update(rho=-1),
    "replaced method": lambda d, _: d["results"].update(predict=1),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_inconsistent_file_is_refused(path, damage):
    rewrite(path, lambda *_: None)
    load(path)
    rewrite(path, DAMAGE[damage])
    with pytest.raises(ValueError, match="truncated or damaged"):
        load(path)


def test_a_compressed_file_is_refused(path):
    rewrite(path, lambda *_: None, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        load(path)

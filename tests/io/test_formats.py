"""Parquet, svmlight, npz and MATLAB."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file

from sshda.domain import dense
from sshda.io import read, read_variables

X = np.random.default_rng(0).normal(size=(6, 4)).round(3)
Y = np.array([1, 2, 3, 1, 2, 3])


def cell(*items, shape=(1, -1)):
    cells = np.empty(len(items), object)
    for i, item in enumerate(items):
        cells[i] = item
    return cells.reshape(shape)


def save_hdf5(path, variables):
    """As MATLAB's `save -v7.3` lays a file out."""
    h5py = pytest.importorskip("h5py")

    def put(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for field, item in value.items():
                put(node, field, item)
        elif sp.issparse(value):
            node, value = group.create_group(name), sp.csc_array(value)
            node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            node.update(data=value.data, ir=value.indices.astype(np.uint64), jc=value.indptr.astype(np.uint64))
        elif isinstance(value, str):
            node = group.create_dataset(name, data=np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None])
            node.attrs["MATLAB_class"] = np.bytes_("char")
        elif value.dtype == object:
            references = [
                put(file.require_group("#refs#"), f"{name}{i}", item).ref for i, item in enumerate(value.flat)
            ]
            node = group.create_dataset(name, data=np.array(references, h5py.ref_dtype).reshape(value.shape).T)
        else:
            node = group.create_dataset(name, data=np.atleast_2d(value).T)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with open(path, "r+b") as header:
        header.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture(params=[scipy.io.savemat, save_hdf5])
def matlab(request, tmp_path):
    def write(**variables):
        request.param(tmp_path / "data.mat", variables)
        return tmp_path / "data.mat"

    return write


def assert_holds(data, X=X, y=Y):
    assert_array_equal(dense(data.X), X)
    assert data.y.tolist() == list(y)


class TestParquet:
    def test_types_and_the_index(self, tmp_path):
        frame = pd.DataFrame({"a": [0.5, 1, 2], "b": [True, False, True], "label": pd.Categorical(["x", None, "y"])})
        frame.iloc[[2, 0, 1]].rename_axis("key").to_parquet(tmp_path / "t.parquet", row_group_size=2)
        data = read(tmp_path / "t.parquet")
        assert_holds(data, [[2, 1], [0.5, 1], [1, 0]], ["y", "x", None])
        assert (data.ids.tolist(), data.id_name, data.columns) == ([2, 0, 1], "key", ["a", "b"])

    def test_float32_stays_and_float_labels_are_integers(self, tmp_path):
        pd.DataFrame({"a": np.float32([1, 2]), "label": [2.0, np.nan]}).to_parquet(tmp_path / "t.parquet")
        data = read(tmp_path / "t.parquet")
        assert (data.X.dtype, data.y.tolist()) == (np.float32, [2, -1])

    def test_text_gaps_and_infinity(self, tmp_path):
        columns = {"a": [1.0, None], "b": ["x", None]}
        pd.DataFrame({**columns, "label": [1, 2]}).to_parquet(tmp_path / "t.parquet")
        assert read(tmp_path / "t.parquet").X.to_arrow().to_pydict() == columns
        pd.DataFrame({"a": [1, np.inf], "label": [1, 2]}).to_parquet(tmp_path / "t.parquet")
        with pytest.raises(ValueError, match="Row 2, column 'a' is infinite"):
            read(tmp_path / "t.parquet")


class TestSvmlight:
    @pytest.mark.parametrize("name", ["data.svm", "a9a"])
    @pytest.mark.parametrize("zero_based", [True, False])
    def test_either_first_index(self, tmp_path, name, zero_based):
        dump_svmlight_file(X, Y, str(tmp_path / name), zero_based=zero_based, comment="six rows")
        assert_holds(read(tmp_path / name))

    def test_new_rows_keep_the_fitted_indices(self, tmp_path):
        (tmp_path / "new.svm").write_text("1 1:5\n2 2:6\n")
        assert_holds(read(tmp_path / "new.svm", columns=range(4)), [[0, 5, 0, 0], [0, 0, 6, 0]], [1, 2])
        with pytest.warns(UserWarning, match="has the index 2"):
            assert_holds(read(tmp_path / "new.svm", columns=range(2)), [[0, 5], [0, 0]], [1, 2])

    @pytest.mark.parametrize(("text", "message"), [("1 1:2\n2 3:inf\n", "Row 2, column 3"), ("a 1:2\n", "Each line")])
    def test_bad_values(self, tmp_path, text, message):
        (tmp_path / "bad.svm").write_text(text)
        with pytest.raises(ValueError, match=message):
            read(tmp_path / "bad.svm")


class TestNpz:
    def test_labels_ids_and_byte_order(self, tmp_path):
        np.savez_compressed(tmp_path / "d.npz", X=X.astype(">f8"), y=list("abcab") + [""], names=np.arange(6))  # noqa: RUF005
        data = read(tmp_path / "d.npz", id="names")
        assert_holds(data, y=[*"abcab", None])
        assert (data.X.dtype, data.ids.tolist()) == (np.float64, list(range(6)))

    def test_a_sparse_matrix_from_scipy(self, tmp_path):
        sp.save_npz(tmp_path / "d.npz", sp.csr_array(X))
        assert_array_equal(read(tmp_path / "d.npz", label=None).X.toarray(), X)

    def test_nothing_is_unpickled(self, tmp_path):
        np.savez(tmp_path / "d.npz", X=X, y=Y, extra=np.array([{}]))
        with pytest.raises(ValueError, match="'extra' is pickled"):
            read(tmp_path / "d.npz")
        assert_holds(read(tmp_path / "d.npz", variables="X:y"))

    def test_a_size_that_the_file_does_not_hold(self, tmp_path):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)})
        with zipfile.ZipFile(tmp_path / "d.npz", "w") as archive:
            archive.writestr("X.npy", header.getvalue())
        with pytest.raises(ValueError, match="does not hold"):
            read(tmp_path / "d.npz")


class TestMatlab:
    @pytest.mark.parametrize("features", [X, X.T, sp.csc_array(X), sp.csc_array(X.T)])
    @pytest.mark.parametrize("labels", [Y[None], Y[:, None].astype(float)])
    def test_any_orientation(self, matlab, features, labels):
        assert_holds(read(matlab(fts=features, gnd=labels, count=np.array([[6]]))))

    def test_a_structure_and_text_labels(self, matlab):
        assert_holds(read(matlab(s={"fts": X, "names": cell(*["cat", "dög"] * 3)})), y=["cat", "dög"] * 3)

    def test_views_must_be_named(self, matlab):
        path = matlab(X=cell(X[:, :2].T, sp.csc_array(X.T)), Y=Y)
        with pytest.raises(ValueError, match=r"X\{1\} \(2x6\), X\{2\} \(4x6\).*variables='FEATURES"):
            read(path, domain="source")
        assert_holds(read(path, variables="X{2}"))
        assert_holds(read(path, variables="X{2}.T:Y"))
        assert list(read_variables(path)) == ["X{1}", "X{2}", "Y"]

    def test_a_square_matrix_must_be_named(self, matlab):
        path = matlab(A=X[:4], y=Y[:4])
        with pytest.raises(ValueError, match="A is square"):
            read(path)
        assert_holds(read(path, variables="A.T"), X[:4].T, Y[:4])

    @pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
    def test_an_archive_of_splits(self, matlab, shape):
        path = matlab(
            training_features=cell(X[3:], X[:3], shape=shape),
            training_labels=cell(Y[3:, None], Y[:3, None], shape=shape),
            testing_features=cell(X[:3], X[3:], shape=shape),
            testing_labels=cell(Y[:3, None], Y[3:, None], shape=shape),
        )
        data = read(path, trial=2)
        assert_holds(data, y=[1, 2, 3, -1, -1, -1])
        assert_array_equal(data.truth, Y)
        with pytest.raises(ValueError, match="trials 1 to 2"):
            read(path, trial=3)
        assert_holds(read(matlab(source_features=X, source_labels=Y), domain="source", trial=2))
        assert_holds(read(matlab(source_features=cell(-X, X), source_labels=cell(Y, Y)), domain="source", trial=2))

    @pytest.mark.parametrize(
        ("variables", "selection", "message"),
        [
            ({"X": X, "a": Y, "b": Y}, None, "Several variables could be the labels"),
            ({"X": X, "y": Y[:5]}, None, "No variable has a label for each row"),
            ({"X": X, "y": Y[:5]}, "X:y", "X has 6 rows, but y has 5"),
            ({"X": X, "y": Y}, "Z", "is named 'Z'"),
            ({"X": X, "y": Y}, "X:X", "one value for each row"),
            ({"X": np.where(X[2, 1] == X, np.inf, X), "y": Y}, None, "Row 3, column 2 is infinite"),
        ],
    )
    def test_faults_are_named(self, matlab, variables, selection, message):
        with pytest.raises(ValueError, match=message):
            read(matlab(**variables), variables=selection)

    def test_a_truncated_file(self, matlab):
        path = matlab(X=X, y=Y)
        path.write_bytes(path.read_bytes()[:-100])
        with pytest.raises(ValueError, match="cannot be read as a MATLAB file"):
            read(path)


@pytest.mark.parametrize(
    "name",
    [
        "a.mat",
        "a.npz",
        "a.parquet",
        "a.svm",
        "a.csv",
        "a.csv.gz",
        "a.svm.gz",
        "a.xlsx",
        "a.ods",
        "a.h5ad",
        "a.arff",
        "a.csv.xz",
        "a.pkl",
    ],
)
@pytest.mark.parametrize("content", [b"", bytes(range(256))], ids=["empty", "noise"])
def test_a_file_of_another_kind_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "options", "shape", "classes"),
    [
        ("amazon_SURF_L10.mat", {}, (958, 800), 10),
        ("dslr_GoogleNet1024.mat", {}, (157, 1024), 10),
        ("NUSTAG_HIST.mat", {}, (800, 64), 8),
        ("BBCSport.mat", {"variables": "X{2}"}, (544, 3203), 5),
        ("amazon_DeCAF_dslr_SURF.mat", {"domain": "source"}, (200, 4096), 10),
        ("amazon_DeCAF_dslr_SURF.mat", {}, (157, 800), 10),
        ("MNIST_vs_USPS_v73.mat", {"domain": "source"}, (2000, 256), 10),
        ("MNIST_vs_USPS_v73.mat", {}, (1800, 256), 10),
        ("with_string_v7.mat", {}, (6, 3), 2),
        ("with_string_v7.mat", {"variables": "X:y"}, (6, 3), 2),
        ("glass.arff", {}, (214, 9), 6),
        ("pbmc68k.h5ad", {"label": "bulk_labels"}, (724, 221), 10),
        ("pendigits.csv", {"label": "class"}, (10992, 16), 10),
    ],
)
def test_files_as_people_distribute_them(data, name, options, shape, classes):
    if "v73" in name:
        pytest.importorskip("h5py")
    dataset = read(data / "files" / name, **options)
    assert (dataset.X.shape, len(dataset.y), len(set(dataset.y) - {-1})) == (shape, shape[0], classes)


def test_a_published_file_of_row_numbers(data):
    assert read_variables(data / "files" / "shfa_rand_indices.mat")["source_index"].shape == (620, 1)

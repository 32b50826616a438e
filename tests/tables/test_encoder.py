from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import OneHotEncoder

from sshda import KHDA, Frame, Source, load, save
from sshda.domain import CATEGORY, DERIVED, GAP, NUMBER, dense
from sshda.model_selection import LabeledKFold
from sshda.tables.fitting import encode_table

from problems import make_problem

PETS = {
    "weight": [4.0, None, 30.0, 2.0],
    "kind": ["cat", " dog", None, "cat"],
    "legs": [4, 4, 3, 2],
    "tame": [True, None, False, True],
    "born": [date(1970, 1, 3), date(1970, 1, 1), date(1971, 1, 1), date(1969, 12, 31)],
}
FEATURES = {
    ("weight", NUMBER, ""): [4, 12, 30, 2],
    ("legs", NUMBER, ""): [4, 4, 3, 2],
    ("tame", CATEGORY, "true"): [1, 1, 0, 1],
    ("born", NUMBER, ""): [2, 0, 365, -1],
    ("weight", GAP, ""): [0, 1, 0, 0],
    ("tame", GAP, ""): [0, 1, 0, 0],
    ("kind", CATEGORY, "cat"): [1, 0, 0, 1],
    ("kind", CATEGORY, "dog"): [0, 1, 0, 0],
    ("kind", GAP, ""): [0, 0, 1, 0],
}


def polars(columns):
    return pytest.importorskip("polars").DataFrame(columns)


LIBRARIES = {
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "categorical": lambda columns: pd.DataFrame(columns).astype({"kind": "category"}),
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "text": lambda columns: pd.DataFrame(columns).astype(str).replace("None", "N/A"),
    "polars": polars,
    "polars categorical": lambda columns: polars(columns).cast({"kind": pytest.importorskip("polars").Categorical}),
    "Arrow": pa.table,
    "Arrow in chunks": lambda columns: pa.concat_tables([pa.table(columns)[:1], pa.table(columns)[1:]]),
    "Arrow with an index": lambda columns: pa.table(pd.DataFrame(columns, index=list("abcd"))),
}


def features(encoded):
    columns = encoded.columns
    keys = zip(columns.names, columns.kinds.tolist(), columns.levels, strict=True)
    return dict(zip(keys, dense(encoded.X).T.tolist(), strict=True))


def column(values):
    return encode_table(pd.DataFrame({"a": values}))


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_features(library):
    table = LIBRARIES[library](PETS)
    encoded = encode_table(table)
    assert list(features(encoded).items()) == list(FEATURES.items())
    assert_array_equal(encode_table(pd.DataFrame(PETS)).encoder.transform(table), encoded.X)
    for row in range(4):
        assert_array_equal(encoded.encoder.transform(Frame(table)[[row]]), encoded.X[[row]])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("most", [0, 2**24], ids=["sparse", "dense"])
def test_it_equals_scikit_learn(seed, most, monkeypatch):
    monkeypatch.setattr("sshda.tables.encoder._DENSE_VALUES", most)
    rng = np.random.default_rng(seed)
    numbers = pd.DataFrame(np.where(rng.random((5000, 3)) < [0, 0.1, 0.5], np.nan, rng.normal(size=(5000, 3))))
    table = numbers.add_prefix("x").assign(**{name: rng.choice(list("abcdefghijklmnopqrst"), 5000) for name in "uv"})
    reference = make_column_transformer(
        (SimpleImputer(add_indicator=True), ["x0", "x1", "x2"]), (OneHotEncoder(), ["u", "v"])
    )
    X = encode_table(table).X
    assert sp.issparse(X) == (most == 0)
    assert_allclose(dense(X), dense(reference.fit_transform(table)))


def test_plain_numbers_are_not_touched():
    X = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    encoded = encode_table(X)
    assert encoded.X is X is encoded.encoder.transform(X)
    assert (encoded.columns, encoded.notes) == (None, {})
    assert np.shares_memory(encode_table(pd.DataFrame(X, copy=False)).X, X)
    assert encode_table(pd.DataFrame({"a": np.uint8([1, 2]), "b": [True, False]})).X.dtype == np.float32


@pytest.mark.parametrize("form", [np.array, sp.csr_array, np.ma.masked_invalid, np.ndarray.tolist])
def test_gaps_in_a_matrix(form):
    X = np.array([[1, np.nan, np.nan], [3, 4, np.nan], [5, 0, np.nan]])
    given = form(X)
    encoded = encode_table(given)
    assert dense(encoded.X).tolist() == [[1, 2, 1], [3, 4, 0], [5, 0, 0]]
    assert encoded.notes[2] == "left out, being empty"
    assert dense(encoded.encoder.transform(form(np.array([[np.nan, 7, 7]])))).tolist() == [[3, 7, 0]]
    assert not sp.issparse(given) or np.isnan(given.data).sum() == 4


def test_new_rows_may_be_reordered_wider_and_less_complete():
    encoder = encode_table(pd.DataFrame(PETS)).encoder
    new = pd.DataFrame(PETS)[:1].assign(kind="fish", legs=None, born="1970-01-11", note=[[1, 2]]).iloc[:, ::-1]
    assert encoder.transform(new).tolist() == [[4, 3.25, 1, 10, 0, 0, 0, 0, 0]]
    with pytest.raises(ValueError, match=r"lacks columns that the model was fitted on: \['legs'\]"):
        encoder.transform(new.drop(columns="legs"))
    with pytest.raises(ValueError, match="Several columns are named 'legs'"):
        encoder.transform(pd.concat([new, new.legs], axis=1))
    with pytest.raises(ValueError, match="Column 'born' of X holds numbers, but held dates"):
        encoder.transform(new.assign(born=45000))
    with pytest.warns(UserWarning, match=r"Column 'legs' of X had no words.*\['many'\]"):
        encoder.transform(new.assign(legs="many"))


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1", "n/a", "<0.5", "1.5", "-"], [1, 1, 0.5, 1.5, 1]),
        ([1, "3", "trace", 2.0], [1, 3, 2, 2]),
        (["950", "1,234", "12,345.5", "1 000", "\N{MINUS SIGN}2"], [950, 1234, 12345.5, 1000, -2]),
        (["1,5", "1.234", "1.234,5", "2,125"], [1.5, 1234, 1234.5, 2.125]),
        (["$12", "-$3.50", "4 €", "(7)", "50%", "+1e2"], [12, -3.5, 4, -7, 0.5, 100]),
        (["12 kg", "3.5kg", "<1 kg", "4", "\uff11\uff12", "5-"], [12, 3.5, 1, 4, 12, -5]),
        ([Decimal("1.5"), Decimal("2")], [1.5, 2]),
        (["13/01/1970", "01/02/1970", "2/1/70"], [12, 31, 1]),
        (["01/13/1970", "01/02/1970 6:00 PM"], [12, 1.75]),
        (["1970-01-02T06:00:00Z", "1970-01-02 07:00+01:00", "3 Jan 1970", "January 4, 1970"], [1.25, 1.25, 2, 3]),
        ([datetime(1970, 1, 2, 12), datetime(1970, 1, 1)], [1.5, 0]),
        ([timedelta(hours=6), timedelta(2)], [0.25, 2]),
        (["06:00", "18:00:00"], [0.25, 0.75]),
    ],
)
def test_quantities_as_people_write_them(texts, numbers):
    encoded = column(texts)
    assert features(encoded)["a", NUMBER, ""] == pytest.approx(numbers)
    assert CATEGORY not in encoded.columns.kinds
    assert_array_equal(encoded.encoder.transform(pd.DataFrame({"a": texts[1:2]})), encoded.X[1:2])


def test_words_among_numbers_are_reported_and_kept():
    encoded = column(["2", "4", "5more", "5more", "3", "oops"])
    assert features(encoded)["a", CATEGORY, "5more"] == [0, 0, 1, 1, 0, 0]
    assert "['5more', 'oops'] count as gaps" in encoded.notes["a"]
    assert ("a", NUMBER, "") in features(column(["not done"] * 20 + ["1.5", "2.5", "3", "4"]))
    assert set(column(["<30", "30-40", ">40"]).columns.kinds) == {CATEGORY}


def test_spellings_of_one_category():
    encoded = column(["Dream", "DREAM.", " dream", "Aa", "aA", "1 g", "2 mg", "3 g"])
    assert encoded.columns.levels.tolist() == ["1 g", "2 mg", "3 g", "Aa", "aA", "dream"]
    assert_array_equal(encoded.encoder.transform(pd.DataFrame({"a": ["dReAm"]})), encoded.X[:1])


def test_levels_survive_a_reader_that_takes_them_for_numbers():
    encoded = column(["01", "02", "A", "B", "C"])
    assert_array_equal(encoded.encoder.transform(pd.DataFrame({"a": [2, 1]})), encoded.X[[1, 0]])
    assert column(pd.Categorical([1.0, 2.0, 10.0])).columns.levels.tolist() == ["1", "10", "2"]


def test_many_categories_pool_their_rare_values():
    values = [f"common {i}" for i in range(60)] * 5 + [f"rare {i}" for i in range(100)]
    encoded = column(values)
    assert encoded.X.shape == (400, 61)
    assert features(encoded)["a", CATEGORY, ""] == [0] * 300 + [1] * 100
    assert encoded.encoder.transform(pd.DataFrame({"a": ["unseen"]})).argmax() == 0
    assert_array_equal(column(values[::-1]).X[::-1], encoded.X)


def test_names_are_left_out_and_free_text_becomes_a_few_words():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(0, 3000, 12)) for _ in range(500)]
    table = pd.DataFrame({"name": [f"row{i}" for i in range(500)], "text": texts})
    encoded = encode_table(table)
    assert (set(encoded.columns.names), set(encoded.columns.kinds), encoded.X.shape) == (
        {"text"},
        {DERIVED},
        (500, 200),
    )
    assert encoded.notes["name"].startswith("left out")
    assert (encoded.X[:, 0] > 0).tolist() == [encoded.columns.levels[0] in text.split() for text in texts]
    assert_array_equal(encoded.encoder.transform(table[["text"]][:3]), encoded.X[:3])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, np.inf], "Column 'a' of X holds infinity in row 1"),
        (["1", "n/a", "-inf"], "Column 'a' of X holds infinity in row 2"),
        (["01/02/2024", "03/04/2024"], "Column 'a' of X holds '01/02/2024', which may have the day or the month first"),
        ([[1], [2]], "Column 'a' of X holds list"),
        ([None, None], "No column of X can be a feature"),
        ([], "at least one row"),
    ],
)
def test_faults_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        column(values)


def annotated(X, names):
    return pytest.importorskip("anndata").AnnData(sp.csr_matrix(X), var=pd.DataFrame(index=names))


@pytest.mark.parametrize(
    "name", [Frame, annotated, lambda X, names: pd.DataFrame.sparse.from_spmatrix(X, columns=names)]
)
def test_named_sparse_columns_stay_sparse_and_survive_slicing(name):
    problem = make_problem()
    X, names = sp.csr_array(problem.X), [f"gene{i}" for i in range(10)]
    encoded = encode_table(name(X, names))
    assert sp.issparse(encoded.X)
    assert (encoded.columns.names.tolist(), (encoded.X != X).nnz) == (names, 0)
    assert (encoded.encoder.transform(name(X[:, ::-1], names[::-1])) != X).nnz == 0

    def score(model, rows, y):
        assert model.feature_names_in_.tolist() == names
        return model.score(rows, y)

    scores = cross_val_score(
        KHDA(), name(X, names), problem.y, cv=LabeledKFold(), scoring=score, params={"source": None}
    )
    assert scores.mean() > 0.8


def test_sparse_columns_beside_others():
    table = pd.DataFrame({"age": [1, np.nan, 3], "gene": pd.arrays.SparseArray([0, 5, 0]), "sex": list("fmf")})
    X = encode_table(table).X
    assert X.toarray().tolist() == [[1, 0, 0, 1, 0], [2, 5, 1, 0, 1], [3, 0, 0, 1, 0]]
    assert column(pd.arrays.SparseArray([1, 5, 1], fill_value=1)).X.tolist() == [[1], [5], [1]]
    assert column(pd.arrays.SparseArray([np.nan, 5.0])).X.toarray().tolist() == [[0], [5]]


def test_intervals_and_periods_of_pandas():
    assert column(pd.cut([1, 9, 2], [0, 5, 10])).columns.levels.tolist() == ["(0, 5]", "(5, 10]"]
    assert column(pd.period_range("1970-01-02", periods=2, freq="D")).X.tolist() == [[1], [2]]


def test_short_floats_of_torch():
    torch = pytest.importorskip("torch")
    X = encode_table(torch.tensor([[1.5], [2]], dtype=torch.bfloat16, requires_grad=True)).X
    assert (X.dtype, X.tolist()) == (np.float32, [[1.5], [2]])


def test_the_encoder_is_saved_with_the_model(tmp_path):
    texts = [f"a {colour} pet number {row}" for row, colour in enumerate(["red", "blue"] * 6)]
    table = pd.concat([pd.DataFrame(PETS)] * 3).assign(text=texts, size=["<1", "big", "2", "3"] * 3)
    model = KHDA().fit(table, list("abba") + [None] * 8, source=Source(table[["kind"]], list("abba") * 3))
    assert model.column_notes_["source.X"] == {"kind": "categories"}
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(table.iloc[:, ::-1]), model.predict_proba(table))
    assert loaded.column_notes_ == model.column_notes_

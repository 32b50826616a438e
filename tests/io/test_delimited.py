import bz2
import gzip
import io
import lzma
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sshda.io import delimited, read
from sshda.tables.fitting import encode_table

CLEAN = "id,width,height,label\na,1.5,20,cat\nb,-0.25,30,\nc,3,1e3,dog\n"
X = [[1.5, 20], [-0.25, 30], [3, 1000]]


@pytest.fixture
def reading(tmp_path):
    def write_and_read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(tmp_path / name, **options)

    return write_and_read


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"'),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Pets; weighed, in 2024\n\n" + CLEAN,
    "padded title": "\ufeffPets,,,\r\n,,,\r\n" + CLEAN,
    "title that is the label's name": "Label,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "rows of commas and spaces": CLEAN.replace("cat\n", "cat\n,,,\n  \n") + ",,,\n",
    "spaces": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",cat", ', "cat"'),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "capitals": CLEAN.replace("label", "Label"),
    "NA": CLEAN.replace("30,", "30,NA"),
    "minus one": CLEAN.replace("30,", "30,-1"),
    "pandas' index": ",id,width,height,label\n0,a,1.5,20,cat\n1,b,-0.25,30,\n2,c,3,1e3,dog\n",
    "pandas' index twice": ",Unnamed: 0,id,width,height,label\n0,0,a,1.5,20,cat\n1,1,b,-0.25,30,\n2,2,c,3,1e3,dog\n",
    "write.table": '"width" "height" "label"\n"a" 1.5 20 "cat"\n"b" -0.25 30 NA\n"c" 3 1e3 "dog"\n',
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variations_read_like_the_clean_file(reading, variant):
    data = reading(VARIANTS[variant])
    assert (data.X.tolist(), data.y.tolist()) == (X, ["cat", None, "dog"])
    assert (data.columns, data.ids.tolist(), data.id_name) == (["width", "height"], ["a", "b", "c"], "id")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("30", "1e999"), "Row 2, column 'height' is infinite"),
        (CLEAN.replace("label\n", "label\n,cm,cm,\n"), "Row 1 has words where the others have numbers"),
        (CLEAN + "Weighed by Ann,,,\n", "The last row holds only 'Weighed by Ann'"),
        (CLEAN + "Total,4.25,,\n", "The last row is headed 'Total'"),
        ("a,b,label\n" + "2,1,x\n3,,y\n" * 5 + "25,5,\n", "The last row holds the totals"),
        ("visit_id,a,label\n" + "p1,2,x\np2,3,y\n" * 6, "Column 'visit_id' looks like ids"),
        (b"\x89PNG\r\n", "not text, but a PNG image"),
        (gzip.compress(CLEAN.encode(), mtime=0), "not text, but compressed"),
        ("a;label\n1.234;x\n5;y\n", "'1.234' may set off decimals or thousands"),
        (CLEAN.replace("cat", '"cat'), r"Row 1 \(line 2\) has a quote"),
        (CLEAN.replace("cat", '"cat').replace("dog", '"dog'), r"Row 1 \(line 2\) has a quote"),
        (CLEAN + "Weighed by Ann\n", r"Row 4 \(line 5\) has 1 cells, but there are 4"),
        (CLEAN + CLEAN, "Row 4 repeats the column names"),
        (CLEAN.replace("height", "width"), "Several columns are named 'width'"),
        (CLEAN.replace("height", ""), "Column 3 holds values but has no name"),
        (CLEAN.replace("label", "class"), "No column is named 'label'.*`label`"),
        ("1.5,20,1\n2.5,30,2\n", "numbers where the column names should be"),
        ("a,b,label\n1,2,3,4\n1,2,3,4\n", "has 4 cells, but there are 3"),
        ("id,label\na,cat\n", "No column is left as a feature"),
        ("a,label\n" + "2,x\n3,y\n" * 5 + "25,Total\n", "totals"),
        ("", "needs a row of column names"),
        ("a,label\n", "needs a row of column names"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ((CLEAN + "d,1,1,cat\n" * 2000 + "e,1,1,café\n").encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_faults_are_named(reading, text, message):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{message}"):
        reading(text)


def test_an_ambiguous_decimal_mark_can_be_named(reading):
    assert reading("a;label\n1.234;x\n5;y\n", decimal=".").X.tolist() == [[1.234], [5]]


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_booleans_and_compression(reading, suffix, compress):
    content = compress(b"a,label\nTrue,x\nFALSE,y\n")
    assert reading(content, f"table.csv.{suffix}").X.tolist() == [[1], [0]]
    with pytest.raises(ValueError, match="It is damaged"):
        reading(content[:-12], f"table.csv.{suffix}")


MIXED = """id,kind,dose,day,ok,label
a,pill,1.5,2024-01-31,true,x
b,,<0.5,,false,
c,gel,,2024-02-01,,y
d,gel,1200,2024-02-02,true,
"""


@pytest.mark.parametrize(
    "text",
    [
        MIXED.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        MIXED.replace("1200", '"1,200"'),
        MIXED.replace(",,", ",N/A,"),
        MIXED.replace(",", " , ").replace("true", "TRUE"),
        MIXED.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
        MIXED.replace("gel", '"gel\n"') + ",,,,,\n",
        MIXED.replace(",,", ",NA,").replace(",\n", ",NA\n").replace(",", "   "),
    ],
)
def test_text_and_gaps_give_the_features_that_pandas_gives(reading, text):
    expected, data = encode_table(pd.read_csv(io.StringIO(MIXED)).iloc[:, 1:-1]), reading(text)
    found = encode_table(data.table)
    assert (found.X.tolist(), data.y.tolist()) == (expected.X.tolist(), ["x", None, "y", None])
    assert (found.columns.kinds.tolist(), found.columns.levels.tolist()) == (
        expected.columns.kinds.tolist(),
        expected.columns.levels.tolist(),
    )


def test_a_word_far_below_the_first_lines(reading):
    data = reading("a,b,label\n" + "0.5,1.5,x\n" * 300 + "2.5,trace,y\n")
    assert data.X.to_arrow()[-1:].to_pylist() == [{"a": 2.5, "b": "trace"}]


def test_indicators_are_no_totals(reading):
    rows = np.eye(4, dtype=int)[[0, 1, 2] * 4 + [3, 3]]
    assert_array_equal(reading("a,b,c,d,label\n" + "".join(f"{a},{b},{c},{d},x\n" for a, b, c, d in rows)).X, rows)


def test_a_delimiter_inside_text_needs_no_known_name(reading):
    assert reading("tags,size\na|b,1\nc|d,2\n", label=None).columns == ["tags", "size"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "2.0", "", "-1.0", "3.000000000000000000e+00"], [1, 2, -1, -1, 3]),
        (["01", "1", "1.0", "1.10", "1.1"], ["01", "1", "1", "1.10", "1.1"]),
        (["None", " a ", "e\u0301", "<NA>"], ["None", "a", "é", None]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
    ],
)
def test_labels(reading, cells, labels):
    assert reading("a,label\n" + "".join(f"0.5,{cell}\n" for cell in cells)).y.tolist() == labels


def test_markers_can_be_replaced(reading):
    assert reading("a,label\n1,NA\n1,EU\n1,todo\n1,\n", unlabeled="todo").y.tolist() == ["NA", "EU", None, None]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("X", range(1, 13)),
        ("code", range(900, 60, -70)),
        ("row", [3, 1, 2, 0, 7, 5, 6, 4, 11, 9, 10, 8]),
        ("index", [30, 1, 2, 0, 70, 5, 6, 4, 11, 9, 10, 8]),
        ("patient_id", [5, 5, 2] * 4),
        ("imageID", [5, 5, 2] * 4),
    ],
)
def test_a_forgotten_id_is_never_a_feature(reading, name, values):
    text = f"{name},grid,label\n" + "".join(f"{value},{value % 2},x\n" for value in values)
    with pytest.raises(ValueError, match=f"Column '{name}' looks like ids"):
        reading(text)
    assert reading(text, id=name).ids.tolist() == list(map(str, values))
    assert reading(text, ignore=[name]).columns == ["grid"]
    assert reading(text, keep=[name]).columns == [name, "grid"]


def test_columns_are_matched_by_name(reading):
    data = reading("note,HEIGHT,width\nbig,20,1.5\n", label=None, columns=["width", "height"])
    assert (data.X.tolist(), data.y, data.ids) == ([[1.5, 20]], None, None)
    with pytest.raises(ValueError, match=r"needs columns that are not here: \['depth'\]"):
        reading(CLEAN, columns=["width", "depth"])
    with pytest.raises(ValueError, match="No column is named 'name'"):
        reading(CLEAN, id="name")


@pytest.mark.parametrize(("seed", "shape"), list(enumerate([(1, 1), (7, 1), (30, 5), (3, 3000), (9000, 12)])))
def test_both_parsers_give_back_what_pandas_wrote(tmp_path, monkeypatch, seed, shape):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=shape) * 10.0 ** rng.integers(-8, 8, shape[1]))
    values, labels = frame.to_numpy(copy=True), rng.choice(["a,b", 'c "d"', "e;f", "ü"], shape[0])
    frame.insert(int(rng.integers(shape[1] + 1)), "label", labels)
    separator, decimal = [(",", "."), (";", ","), ("\t", ".")][seed % 3]
    frame.to_csv(tmp_path / "table.csv", sep=separator, decimal=decimal)
    for unused in ("parse_whole", "parse_blocks"):
        with monkeypatch.context() as patch:
            patch.setattr(delimited, unused, lambda *_: None)
            data = read(tmp_path / "table.csv")
        assert_array_equal(data.X, values)
        assert data.X.flags.c_contiguous
        assert (data.y.tolist(), data.ids.tolist()) == (labels.tolist(), list(map(str, range(shape[0]))))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_blocks_lose_and_repeat_no_row(reading, monkeypatch, end, n_jobs):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    lines = ["Title", "", "a,label", *(f"{row}.5,c{row}" for row in range(2000))]
    with pytest.raises(ValueError, match="Row 1001 "):
        reading(end.join(lines).replace("c1000", '"c1000'), n_jobs=n_jobs)
    monkeypatch.setattr(delimited, "parse_whole", None)
    data = reading(end.join(lines) + end * 9000, n_jobs=n_jobs)
    assert (data.X.ravel() - 0.5).tolist() == [int(label[1:]) for label in data.y] == list(range(2000))


def test_a_table_too_large_is_refused_before_it_is_parsed(reading, monkeypatch):
    monkeypatch.setattr("sshda.runtime.memory.available_memory", lambda: 2**20)
    with pytest.raises(MemoryError, match="Split the file"):
        reading("a,b,label\n" + "1,2,x\n" * 2 * 10**6)


def test_pandas_is_not_needed(tmp_path):
    (tmp_path / "table.csv").write_text(CLEAN)
    code = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "h5py"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from sshda.io import read
print(read(sys.argv[1]).y)
"""
    printed = subprocess.check_output([sys.executable, "-c", code, "table.csv"], cwd=tmp_path, text=True)
    assert printed == "['cat' None 'dog']\n"

import csv
import io
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

import sshda
from sshda import compare
from sshda.study import Task, page
from sshda.study.tables import Cell, Table

AWKWARD = ["=SUM(A1)", "<script>a & b</script>", r"_50% of $\x$ | *y*"]


@pytest.fixture
def table():
    cells = [[Cell("1.2 ± 0.5", {"mean": 1.25, "error": 0.5}, bold=True)], [Cell("failed", {"mean": float("nan")})]]
    return Table("Title", "method", ["a_1", "=b|\nc"], ["3 & 4"], cells)


def test_each_format(table):
    assert str(table).splitlines()[2:] == ["method       3 & 4", "-" * 18, "a_1      1.2 ± 0.5", "=b| c       failed"]
    assert table.to_markdown().splitlines()[-2:] == [r"| a\_1 | **1.2 ± 0.5** |", r"| =b\| c | failed |"]
    assert r"method & 3 \& 4 \\" in table.to_latex()
    assert r"a\_1 & \textbf{1.2 $\pm$ 0.5} \\" in table.to_latex()
    assert list(csv.reader(io.StringIO(table.to_csv()))) == [
        ["method", "3 & 4: mean", "3 & 4: error"],
        ["a_1", "1.25", "0.5"],
        ["'=b|\nc", "", ""],
    ]
    assert table.transposed().columns == table.rows
    assert table.transposed().transposed("method").to_text() == table.to_text()


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def result(problem):
    methods = dict.fromkeys(AWKWARD, "svmt")
    return compare(problem.X, problem.truth, source=None, methods=methods, trials=2, sweep={"=SUM(A1).C": [1, 2]})


def test_the_page_stands_alone_and_names_stay_text(result, tmp_path):
    pytest.importorskip("matplotlib")
    path = result.write(tmp_path / "new" / "folder")
    assert sorted(file.name for file in path.parent.iterdir()) == sorted([*result.FILES, "comparison_plots"])
    found = Elements(path.read_text(encoding="utf-8"))
    assert set(AWKWARD) <= set(found.texts)
    assert "script" not in found.tags
    assert [link[:18] for link in found.links] == ["data:image/svg+xml"] * 2
    with open(path.with_name("comparison_fits.csv"), encoding="utf-8") as file:
        fits = list(csv.DictReader(file))
    assert len(fits) == 5 * 3 * 2
    assert fits[0]["method"] == "'=SUM(A1)"
    mean = (float(fits[0]["accuracy"]) + float(fits[1]["accuracy"])) / 2
    assert mean == pytest.approx(result.accuracy(AWKWARD[0], 1).mean)


def test_without_matplotlib_the_page_keeps_its_tables_and_says_why(result, monkeypatch):
    monkeypatch.setattr(page, "find_spec", lambda name: None)
    assert Elements(result.to_html()).tags.count("table") == 3
    assert "sshda[plot]" in result.to_html()


def test_results_are_frames_and_notebook_tables(result, table):
    frame = result.to_frame()
    assert list(frame) == ["task", "shots", "method", "trial", "accuracy", "seconds", "error"]
    assert frame["method"][0] == AWKWARD[0]
    assert table.to_frame().loc["a_1"].tolist() == [1.25, 0.5]
    found = Elements(result._repr_html_())
    assert (found.tags.count("table"), "script" in found.tags) == (3, False)


def test_plots_are_files_and_the_page_names_its_inputs(problem, tmp_path):
    pytest.importorskip("matplotlib")
    task = Task(problem.X, problem.truth, None, about="Survey <2020>", credit="the bureau")
    text = compare({"../a": task, "a": task}, methods="nn1", trials=2).write(tmp_path).read_text(encoding="utf-8")
    assert all(each in text for each in ("Survey &lt;2020&gt;", "the bureau", "80 rows", f"sshda {sshda.__version__}"))
    files = sorted((tmp_path / "comparison_plots").iterdir())
    assert [file.read_bytes()[1:4] for file in files] == [b"PDF", b"PNG"] * 2


def wide_table(rows, columns, name="ExtraTreesClassifier"):
    cells = [
        [Cell(f"-{row}.{column} (-10.5 to +12.5)", {}, bold=column % 2 == 0) for column in range(columns)]
        for row in range(rows)
    ]
    names = [f"{name}(max_depth={row}, n_estimators=100) {AWKWARD[row % 3]}" for row in range(rows)]
    return Table("Wide & long", "method", names, [f"WMW>{column}, 3 per class" for column in range(columns)], cells)


def test_a_wide_table_continues_below_and_loses_no_cell():
    table = wide_table(2, 12, name="")
    assert max(map(len, table.to_text().splitlines())) <= 100
    assert Elements(table.to_html()).tags.count("table") > 1
    for text in (table.to_text(), table.to_html(), table.to_latex().replace("$-$", "-")):
        assert all(text.count(cell.text) == 1 for row in table.cells for cell in row)
    assert r"\caption{Wide \& long}" + "\n" + r"\label{tab:wide-long}" in table.to_latex()
    assert r"\caption{$n$ rows}" + "\n" + r"\label{mine}" in table.to_latex("$n$ rows", "mine")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
@pytest.mark.parametrize(("layout", "width"), [("", 345), ("twocolumn", 229)])
def test_latex_compiles_and_fits_the_page(result, tmp_path, layout, width):
    twelve = Table(
        "Twelve", "task", ["amazon>webcam, 3 per class"], ["AutoHDA"] * 12, [[Cell("88.8 ± 10.8", {}, True)] * 12]
    )
    tables = [
        twelve,
        result.differences(),
        *([wide_table(30, 5), wide_table(12, 3).transposed()] if not layout else []),
    ]
    body = "\\clearpage\n".join(each.to_latex(label=str(index), width=width) for index, each in enumerate(tables))
    document = rf"\documentclass[{layout}]{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log
    assert "too large" not in log

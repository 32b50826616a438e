import csv
import io
from html.parser import HTMLParser

import pytest

from sshda import compare
from sshda.study import page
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

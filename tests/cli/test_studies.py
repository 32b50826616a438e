from pathlib import Path

FILES = "--source source.csv --target target.csv"


def test_compare_prints_and_writes(sshda, tables):
    printed = sshda(f"compare {FILES} --methods khda,svmt --shots 1,2 --trials 2 --set rho=2 --out results")
    assert all(word in printed.out for word in ("KHDA", "SVMt", "1 per class", "2 per class"))
    assert "<table" in Path("results/comparison.html").read_text(encoding="utf-8")
    sshda(f"compare {FILES} --methods svmt --set rho=2", "no parameter of svmt")


def test_report_gives_a_verdict(sshda, tables):
    assert "Verdict: " in sshda(f"report {FILES} --method khda --trials 2").out


def test_results_never_replace_an_input(sshda, tables):
    Path("target.csv").rename("report.csv")
    sshda("report --source source.csv --target report.csv --out .", "also an input")


def test_rows_are_paired_by_id(sshda, tables):
    _, target, truth = tables
    compare = f"compare {FILES} --methods nn1 --shots 1 --trials 2"
    sshda(f"{compare} --paired ids", "ids in both files")
    target.assign(label=truth)[::-1].to_csv("source.csv", index=False)
    assert "same id" in sshda(compare).out
    assert "--paired no" in " ".join(sshda(compare).out.split())
    assert "same id" not in sshda(f"{compare} --paired ids").out

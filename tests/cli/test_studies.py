import sys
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


def test_scores_scaling_and_the_inputs_reach_the_page(sshda, tables):
    _, target, truth = tables
    target.assign(t0=1000 * target["t0"], label=truth).to_csv("target.csv", index=False)
    compare = f"compare {FILES} --methods nn1 --shots 2 --draw random --trials 2 --scoring f1_macro,accuracy"
    assert "--scale no" in " ".join(sshda(f"{compare} --out results").out.split())
    page = Path("results/comparison.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("target.csv", "source.csv", "f1_macro", "2 per class at random"))
    assert "standardised" not in sshda(f"{compare} --scale no").out
    sshda(f"report {FILES} --scoring nope", "--scoring takes")


def test_scale_runs_a_users_method_on_samples_of_their_files(sshda, tables, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_method.py").write_text("from sshda.baselines import NN1\nclass Mine(NN1): pass\n")
    printed = sshda(f"scale {FILES} --methods own_method:Mine --shots 1 --sweep target-rows=30 --out results")
    assert "Mine" in printed.out
    assert ",done," in Path("results/scaling_fits.csv").read_text()
    sshda("scale --methods own_method:Other", "could not be imported")
    sshda("scale --target target.csv", "both --source and --target")
    sshda("scale --base features", "SIZE=N", code=2)

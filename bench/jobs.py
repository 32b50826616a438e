"""Each step from two files to labels beside a peer or a floor, on a small and a large input, worst first.

python -m bench.jobs [readers writers encoder links labelling models commands]
"""

import pickle
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import arff
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp
from sklearn.cluster import KMeans
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import LocalOutlierFactor
from sklearn.semi_supervised import LabelSpreading

import sshda
from bench.encode_table import column_transformer, make_table
from bench.races import Race, python, run_races
from sshda import AutoHDA, Source
from sshda.io import read, write_labels
from sshda.tables.fitting import encode_table

SIZES = (300, 60_000)
FOLDER = TemporaryDirectory()
SCRIPT = """
import sys, pandas as pd
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading
pd.read_csv(sys.argv[1], engine="pyarrow")
table = pd.read_csv(sys.argv[2], engine="pyarrow")
codes, classes = pd.factorize(table.pop("label"))
ids = table.pop("id")
model = LabelSpreading(kernel="knn", n_jobs=-1).fit(scale(table), codes)
pd.DataFrame({"id": ids, "label": classes[model.transduction_]}).to_csv(sys.argv[3])
"""


@cache
def domains(n: int) -> tuple[pd.DataFrame, np.ndarray, Source, np.ndarray]:
    """The arguments of `fit`, for domains that have one shape, 20 common columns and a tenth of their objects."""
    rng = np.random.default_rng(n)
    truth = rng.choice(7, 2 * n, p=np.arange(4, 11) / 49)
    objects = rng.normal(size=(7, 20))[truth] + rng.normal(size=(2 * n, 20)) * np.geomspace(2, 0.5, 20)

    def view(rows: np.ndarray, width: int, prefix: str) -> pd.DataFrame:
        own = objects[rows] @ rng.normal(size=(20, width)) / 4 + 0.3 * rng.normal(size=(len(rows), width))
        names = [*(f"common{j}" for j in range(20)), *(f"{prefix}{j}" for j in range(width))]
        return pd.DataFrame(np.c_[objects[rows], own].round(4), columns=names)

    ids, lent = rng.permutation(n), rng.permutation(n) + n - n // 10
    source = Source(view(lent, 50, "s"), np.where(lent < n, -1, truth[lent]), ids=lent)
    return view(ids, 70, "t"), np.where(np.arange(n) < 28, truth[ids], -1), source, ids


def path(name: str) -> Path:
    return Path(FOLDER.name, name)


def labelled(X: pd.DataFrame, y: np.ndarray, ids: np.ndarray) -> pd.DataFrame:
    return X.assign(id=[f"r{i}" for i in ids], label=np.where(y < 0, None, np.array(list("abcdefg"))[y]))


def readers() -> Iterator[Race]:
    """The peers only parse, where sshda also checks the values, finds the labels and builds one array."""
    for n in SIZES:
        X, y, _, ids = domains(n)
        table, matrix, counts = labelled(X, y, ids), X.to_numpy(copy=True), sp.csr_matrix(X.clip(1) - 1)
        attributes = [*((name, "REAL") for name in X), ("label", list("abcdefg"))]
        rows = table.drop(columns="id").astype(object).where(table.notna(), None).to_numpy()
        weka = {"relation": "target", "attributes": attributes, "data": rows[: n // 3]}
        cells = anndata.AnnData(counts, table[["label"]].astype("category").set_index(table["id"].astype(object)))
        text, from_text = partial(table.to_csv, index=False), partial(pd.read_csv, engine="pyarrow")
        sheet, from_sheet = partial(table[: n // 6].to_excel, index=False), partial(pd.read_excel, engine="calamine")
        for suffix, write, peer_name, peer in [
            ("csv", text, "pandas with Arrow", from_text),
            (
                "csv.gz",
                partial(text, compression={"method": "gzip", "compresslevel": 1}),
                "pandas with Arrow",
                from_text,
            ),
            ("parquet", table.to_parquet, "pandas", pd.read_parquet),
            ("xlsx", sheet, "pandas with calamine", from_sheet),
            ("arff", lambda p, weka=weka: p.write_text(arff.dumps(weka)), "SciPy", scipy.io.arff.loadarff),
            ("h5ad", cells.write_h5ad, "AnnData", anndata.read_h5ad),
            ("svm", lambda p, X=counts, y=y: dump_svmlight_file(X, y, str(p)), "scikit-learn", load_svmlight_file),
            ("mtx", partial(scipy.io.mmwrite, a=counts), "SciPy", lambda p: scipy.io.mmread(p).tocsr()),
            ("npy", partial(np.save, arr=matrix), "NumPy", np.load),
            ("npz", partial(np.savez, X=matrix, y=y), "NumPy", lambda p: dict(np.load(p))),
            ("mat", partial(scipy.io.savemat, mdict={"X": matrix, "y": y}), "SciPy", scipy.io.loadmat),
        ]:
            write(file := path(f"{n}.{suffix}"))
            ours = partial(read, file, label=None if suffix in ("mtx", "npy") else "label")
            yield Race(f"read .{suffix}, {ours().X.shape[0]:,} rows", ours, peer_name, partial(peer, file))


def writers() -> Iterator[Race]:
    for n in (300, 300_000):
        rng = np.random.default_rng(0)
        ids, labels, confidence = np.arange(n).astype(str), rng.choice(["cat", "dog"], n), rng.random(n)
        table = pd.DataFrame({"id": ids, "label": labels, "confidence": confidence})
        text = partial(table.to_csv, float_format="%.4f")
        for suffix, peer in [("csv", text), ("parquet", table.to_parquet), ("xlsx", table.to_excel)][: 2 + (n < 1e4)]:
            file = path(f"labels.{suffix}")
            ours = partial(write_labels, file, labels, confidence, ids=ids)
            yield Race(f"write .{suffix}, {n:,} rows", ours, "pandas", partial(peer, file, index=False))


def encoder() -> Iterator[Race]:
    for n in SIZES:
        X = make_table(n)
        ours, peer = encode_table(X).encoder, column_transformer(X).fit(X)
        yield Race(f"encode {n:,} rows", partial(encode_table, X), "ColumnTransformer", partial(peer.fit_transform, X))
        for rows in (X, X[:1]):
            name = f"encode {len(rows):,} new rows after {n:,}"
            yield Race(name, partial(ours.transform, rows), "ColumnTransformer", partial(peer.transform, rows))


def fit(n: int, **parameters) -> AutoHDA:
    X, y, source, ids = domains(n)
    return AutoHDA(**parameters).fit(X, y, source=source, ids=ids)


def links() -> Iterator[Race]:
    for n in SIZES:
        X, y, _, _ = domains(n)
        for kind in ("geometry", "columns", "pairs", "shares"):
            yield Race(
                f"fit with {kind}, {n:,} rows", partial(fit, n, links=[kind]), "no link", partial(fit, n, links=())
            )
        spreading = partial(LabelSpreading(kernel="knn", n_jobs=-1).fit, X, y)
        yield Race(f"fit with no link, {n:,} rows", partial(fit, n, links=()), "LabelSpreading", spreading)
        yield Race(f"fit with all links, {n:,} rows", partial(fit, n), "LabelSpreading", spreading)


def labelling() -> Iterator[Race]:
    for n in SIZES:
        X, y, _, _ = domains(n)
        for name, labels in [("first", None), ("later", y)]:
            ours = partial(sshda.suggest, X, labels, 20)
            yield Race(
                f"suggest a {name} batch, {n:,} rows", ours, "KMeans", partial(KMeans(20, random_state=0).fit, X)
            )
        model, outliers = fit(n), LocalOutlierFactor(novelty=True).fit(X[:10_000])
        trees = ExtraTreesClassifier(n_jobs=-1).fit(X[:10_000], model.transduction_[:10_000])
        for rows in (X, X[:1]):
            size = f"{len(rows):,} rows after {n:,}"
            peer = partial(outliers.score_samples, rows)
            yield Race(f"novelty, {size}", partial(model.novelty, rows), "LocalOutlierFactor", peer)
            yield Race(f"predict, {size}", partial(model.predict, rows), "ExtraTrees", partial(trees.predict, rows))


def models() -> Iterator[Race]:
    """Pickle is a floor: it neither checks nor checksums anything."""
    for n in SIZES:
        file, pickled = path("model.sshda"), path("model.pickle")
        sshda.save(fit(n), file)
        model = sshda.load(file)
        dump = partial(lambda model, to: to.write_bytes(pickle.dumps(model)), model, pickled)
        yield Race(f"save, {n:,} rows", partial(sshda.save, model, file), "pickle", dump)
        load = partial(lambda saved: pickle.loads(saved.read_bytes()), pickled)
        yield Race(f"load, {n:,} rows", partial(sshda.load, file), "pickle", load)


def commands() -> Iterator[Race]:
    """The peer is a script that reads both files with pandas, and runs LabelSpreading on the target."""
    command, imports = partial(python, "-m", "sshda"), python("-c", "import pandas, sklearn.ensemble")
    source_file, target, model, out = map(path, ["source.csv", "target.csv", "model.sshda", "out.csv"])
    for n in SIZES:
        X, y, source, ids = domains(n)
        labelled(X, y, ids).to_csv(target, index=False)
        labelled(source.X, source.y, source.ids).to_csv(source_file, index=False)
        files, script = ("--source", source_file, "--target", target), python("-c", SCRIPT, source_file, target, out)
        yield Race(f"sshda fit, {n:,} rows", command("fit", *files, "--save", model, "--out", out), "a script", script)
        suggest = command("suggest", *files, "--rows", 20, "--out", "-")
        yield Race(f"sshda suggest, {n:,} rows", suggest, "a script", script)
        yield Race(
            f"sshda predict, {n:,} rows", command("predict", model, target, "--out", out), "its imports", imports
        )


if __name__ == "__main__":
    run_races(__doc__, [readers, writers, encoder, links, labelling, models, commands])

"""Time of the table encoder on mixed columns, beside scikit-learn's `ColumnTransformer`.

    python -m bench.encode_table [--rows 1000000]

The table is a pandas frame of 40 columns: 16 of floats, half of them with gaps, 4 of integers, 4 of booleans, and 16 of
text with 3 to 1,000 categories, half of them with gaps. Both fill and mark the gaps and give each category a feature;
only scikit-learn is told which column is which. The target is to be at least as fast.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from bench.measure import best_seconds
from sshda.tables.fitting import encode_table


def make_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    columns = {}
    for j, levels in enumerate(np.repeat([3, 5, 8, 12, 20, 50, 200, 1000], 2)):
        is_gap = rng.random((2, rows)) < 0.05 * (j % 2)
        columns[f"float{j}"] = np.where(is_gap[0], np.nan, rng.normal(size=rows))
        texts = np.array([f"value {level}" for level in range(levels)], object)
        columns[f"text{j}"] = np.where(is_gap[1], None, rng.choice(texts, rows))
    for j in range(4):
        columns |= {f"integer{j}": rng.integers(100, size=rows), f"boolean{j}": rng.random(rows) < 0.5}
    return pd.DataFrame(columns)


def column_transformer(table: pd.DataFrame) -> ColumnTransformer:
    texts = [name for name in table if name.startswith("text")]
    numbers = [name for name in table if name not in texts]
    return make_column_transformer(
        (SimpleImputer(add_indicator=True), numbers), (OneHotEncoder(handle_unknown="ignore"), texts)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    table = make_table(parser.parse_args().rows)
    texts = [name for name in table if name.startswith("text")]

    print("text stored as   features   fit: sshda s   scikit-learn s   transform: sshda s   scikit-learn s")
    for storage in ("object", "category"):
        X = table.astype(dict.fromkeys(texts, storage))
        theirs, encoder = column_transformer(X), encode_table(X).encoder
        calls = (encode_table, theirs.fit_transform, encoder.transform, theirs.transform)
        fit, their_fit, transform, their_transform = (best_seconds(partial(call, X)) for call in calls)
        print(
            f"{storage:<14} {encoder.n_features:>10,} {fit:>14.2f} {their_fit:>16.2f} "
            f"{transform:>20.2f} {their_transform:>16.2f}"
        )


if __name__ == "__main__":
    main()

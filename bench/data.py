"""The folder of real data that the benchmarks read. By default it is made from sshda's public tasks.

python -m bench.data    download and convert them, and print the folder
"""

import argparse
import csv
import shutil
from pathlib import Path

import numpy as np

from sshda.datasets import features, frames
from sshda.datasets.catalogue import GROUPS
from sshda.datasets.download import cache_folder, download
from sshda.numerics.hashing import data_hash
from sshda.runtime.output import atomic_write

PUBLIC = "public"


def add_data_option(parser: argparse.ArgumentParser, default: str | None = PUBLIC) -> None:
    """`--data`, which gives a `Path`."""
    parser.add_argument(
        "--data",
        type=lambda text: public_data() if text == PUBLIC else Path(text),
        default=default,
        help=f"a folder of real data, or {PUBLIC} to download it (default: %(default)s)",
    )


def public_data() -> Path:
    """A folder in the cache, which is made anew when a pin or a conversion changes."""
    recipes = (path.read_bytes() for path in sorted(Path(features.__file__).parent.glob("*.*")))
    folder = cache_folder() / f"bench-{data_hash(*recipes, Path(__file__).read_bytes())[:12]}"
    if not (folder / "tasks.csv").exists():
        _write_domains(folder)
        _write_splits(folder)
        tables = [
            [name, "tables", *(f"tables/{path}.csv.gz" for path in paths), paired]
            for name, *paths, paired in _listed("tables")
        ]
        _write_list(folder / "transfer.csv", [["name", "group", "source", "target", "paired"], *tables])
        _write_list(folder / "tasks.csv", [["name", "source", "target", "paired"], *_listed("suite")])
    return folder


def _listed(group: str) -> list[list[object]]:
    return [
        [name, f"{each.data}/{each.source}", f"{each.data}/{each.target}", int(each.paired)]
        for name, each in GROUPS[group].items()
    ]


def _write_domains(folder: Path) -> None:
    for name, read in features.DOMAINS.items():
        X, y = read(download)
        np.savez_compressed(_in_a_folder(folder / f"{name}.npz"), X=X, y=y)
    for name, read in frames.DOMAINS.items():
        table, y = read(download)
        table.assign(label=y).to_csv(_in_a_folder(folder / "tables" / f"{name}.csv.gz"), index=False)


def _write_splits(folder: Path) -> None:
    rows = {}
    for site in features.SITES:
        for trial, (labeled, _, source) in enumerate(features.wang_breckon_splits(site, site, download)):
            rows |= {f"labelled_{site}_{trial}": labeled, f"source_{site}_{trial}": source}
    np.savez(folder / "office_caltech10" / "published_splits.npz", **rows)
    shutil.copy(download("office31_split"), _in_a_folder(folder / "files" / "shfa_rand_indices.mat"))


def _write_list(path: Path, rows: list[list[object]]) -> None:
    with atomic_write(path) as file:
        csv.writer(file).writerows(rows)


def _in_a_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


if __name__ == "__main__":
    print(public_data())

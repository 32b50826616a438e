"""Time and peak memory of `sshda.io.read` on a large CSV file, beside `pyarrow.csv.read_csv` alone.

    python -m bench.read_csv [--megabytes 1000] [--columns 20 256 4096] [--repeats 3]

Each read runs in a fresh process, after its imports. Arrow alone stops at its own columnar table; sshda also checks the
values, parses the labels and builds the row-major array. The targets are 1.5 times Arrow's time and 3 times the array's
memory. Runs on Linux and macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pyarrow.csv

import sshda.io.delimited  # imported now, so that no import is timed
import sshda.io.reading

READERS = {"arrow": pyarrow.csv.read_csv, "sshda": sshda.io.reading.read}


def write_table(path: Path, megabytes: float, columns: int, digits: int) -> int:
    """Write ids, normal features and a few labels; return the number of rows."""
    rng = np.random.default_rng(0)
    lines = [",".join(f"{value:.{digits}g}" for value in row) for row in rng.normal(size=(101, columns))]
    rows = int(megabytes * 1e6 / (len(lines[0]) + 10))
    with path.open("w") as file:
        file.write(",".join(["id", *(f"x{j}" for j in range(columns)), "label"]) + "\n")
        file.writelines(f"r{i},{lines[i % 101]},{'' if i % 7 else f'class{i % 10}'}\n" for i in range(rows))
    return rows


def measure(reader: str, path: Path) -> tuple[float, int]:
    """Seconds, and the most bytes held beyond those of the imports."""
    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    result = READERS[reader](path)
    seconds = time.perf_counter() - start
    del result
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--columns", type=int, nargs="+", default=[20, 256, 4096])
    parser.add_argument("--digits", type=int, default=8, help="significant digits of each value")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    print("columns       rows   array MB   Arrow s   sshda s   time ratio   peak / array: Arrow   sshda")
    for columns in arguments.columns:
        runs: dict[str, list[tuple[float, int]]] = {reader: [] for reader in READERS}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            rows = write_table(path, arguments.megabytes, columns, arguments.digits)
            for reader in list(READERS) * arguments.repeats:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                    runs[reader].append(process.submit(measure, reader, path).result())
        array = 8 * rows * columns
        arrow, ours = (min(seconds for seconds, _ in runs[reader]) for reader in READERS)
        arrow_peak, our_peak = (max(peak for _, peak in runs[reader]) / array for reader in READERS)
        print(
            f"{columns:>7} {rows:>10,} {array / 1e6:>10.0f} {arrow:>9.2f} {ours:>9.2f} {ours / arrow:>12.2f} "
            f"{arrow_peak:>21.2f} {our_peak:>7.2f}"
        )


if __name__ == "__main__":
    main()

"""CSV and TSV.

Threads hand blocks of a regular file to Arrow's parser, and turn each into rows while it is in cache, so the table is
held only once. A file that Arrow refuses is read again line by line, which either gets past an irregularity that does
no harm or finds the row and column at fault.
"""

import csv
import math
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
from numpy.typing import NDArray

from sshda.io.columns import assemble
from sshda.io.dataset import Dataset, Request
from sshda.io.dialect import Dialect, find_dialect, open_text
from sshda.runtime.memory import require_memory
from sshda.runtime.threads import thread_count
from sshda.tables.matrices import stack

Parts: TypeAlias = tuple[NDArray[np.float64], Any, Any]
"""The features, the labels and the ids, as `assemble` takes them."""

_BLOCK_BYTES = 2**20
_BLOCK_ROWS = 256  # Arrow makes an array of each column in each block, so a wide table needs large blocks
_BOOLEANS = {"true": 1.0, "false": 0.0}


def read_delimited(path: Path, request: Request) -> Dataset:
    dialect = find_dialect(path, request)
    fewest_rows = path.stat().st_size / dialect.longest_line
    require_memory(8 * fewest_rows * len(dialect.roles.features), f"Reading {path}", "Split the file.")
    parts = parse_blocks(path, dialect, thread_count(request.n_jobs)) or parse_lines(path, dialect)
    return assemble(*parts, dialect.roles, request)


def parse_blocks(path: Path, dialect: Dialect, threads: int) -> Parts | None:
    """The table, or None if anything in it is irregular."""
    roles = dialect.roles
    keys = [str(i) for i in range(len(roles.names))]
    types = dict.fromkeys(keys, pa.string()) | {keys[i]: pa.float64() for i in roles.features}
    texts = [key for key in keys if types[key] == pa.string()]
    splitting = pyarrow.csv.ParseOptions(delimiter=dialect.delimiter)
    converting = pyarrow.csv.ConvertOptions(column_types=types, null_values=[], decimal_point=dialect.decimal)

    def parse(number: int, block: memoryview) -> tuple[NDArray[np.float64], pa.Table]:
        skipped = 0 if number else dialect.header_lines
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(block) + 1, skip_rows=skipped, column_names=keys
        )
        table = pyarrow.csv.read_csv(pa.py_buffer(block), reading, splitting, converting)
        rows = stack(table.select(roles.features))
        # Arrow lets an unclosed quote swallow the rows after it, and keeps quotes that follow a space.
        odd = (pyarrow.compute.match_substring_regex(table[key], '[\r\n]|^ +"') for key in texts)
        if not np.isfinite(rows).all() or any(pyarrow.compute.any(each).as_py() for each in odd):
            raise pa.ArrowInvalid
        return rows, table.select(texts)

    values, tables = bytearray(), []
    try:
        for rows, table in _in_order(
            parse, _blocks(path, max(_BLOCK_BYTES, _BLOCK_ROWS * dialect.longest_line)), threads
        ):
            values += rows.ravel().data
            tables.append(table)
    except pa.ArrowInvalid:
        return None
    table = pa.concat_tables(tables)
    labels, ids = (None if i is None else table[keys[i]] for i in (roles.label, roles.id))
    return np.frombuffer(values).reshape(-1, len(roles.features)), labels, None if ids is None else ids.to_numpy()


def _blocks(path: Path, size: int) -> Iterator[memoryview]:
    """The file in runs of whole lines."""
    with pa.input_stream(path) as stream:
        rest = b""
        while more := stream.read(size):
            block = rest + more
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
            rest = block[end:]
            if end:
                yield memoryview(block)[:end]
        if rest:
            yield memoryview(rest + b"\n")


def _in_order(work: Callable[[int, memoryview], Any], blocks: Iterator[memoryview], threads: int) -> Iterator[Any]:
    """`work` on each numbered block, reading no further ahead than the threads need."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Any]] = deque()
        for number, block in enumerate(blocks):
            pending.append(pool.submit(work, number, block))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def parse_lines(path: Path, dialect: Dialect) -> Parts:
    roles = dialect.roles
    values, labels, ids = array("d"), [], []
    for place, cells in _rows(path, dialect):
        if len(cells) < len(roles.names) or any(map(str.strip, cells[len(roles.names) :])):
            raise ValueError(
                f"{place} has {len(cells)} cells, but there are {len(roles.names)} columns. Delete it if it is a note; "
                f"put quotes around a value that holds {dialect.delimiter!r}."
            )
        numbers = [_number(cells[i], dialect.decimal) for i in roles.features]
        if not all(map(math.isfinite, numbers)):
            i = roles.features[np.isfinite(numbers).argmin()]
            raise ValueError(f"{place}, column {roles.names[i]!r} {_complaint(cells[i].strip(), dialect.decimal)}")
        values.extend(numbers)
        labels.append("" if roles.label is None else cells[roles.label])
        ids.append("" if roles.id is None else cells[roles.id])
    X = np.frombuffer(values).reshape(-1, len(roles.features))
    return X, None if roles.label is None else pa.chunked_array([labels], pa.string()), ids


def _rows(path: Path, dialect: Dialect) -> Iterator[tuple[str, list[str]]]:
    """Each row of data, with its place for a message."""
    with open_text(path) as text:
        lines = islice(text, dialect.header_lines, None)
        reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
        row, line = 1, dialect.header_lines + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield f"Row {row} (line {line})", cells
                    row += 1
                line = dialect.header_lines + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"Row {row} (line {line}) has a quote that is not closed properly: {error}.") from None


def _number(cell: str, decimal: str) -> float:
    """NaN unless the cell is a number or a boolean."""
    if "_" in cell or (decimal == "," and "." in cell):
        return math.nan
    try:
        return float(cell.replace(decimal, "."))
    except ValueError:
        return _BOOLEANS.get(cell.strip().lower(), math.nan)


def _complaint(cell: str, decimal: str) -> str:
    if not cell:
        return "is empty. Fill in missing values, or leave the column out with --ignore."
    if cell.strip("+-")[:1].isdigit() and set(cell) & set(".,") - {decimal}:
        return (
            f"holds {cell[:40]!r}, but the decimal mark is {decimal!r}. Remove thousands separators, or pass --decimal."
        )
    return (
        f"holds {cell[:40]!r}, not a finite number. Correct it; or, if the column is no feature, pass --id or --ignore."
    )

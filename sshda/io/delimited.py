"""CSV and TSV, parsed by Arrow.

The first lines show which columns hold numbers. Threads then hand blocks of the file to Arrow's parser, and turn each
into rows while it is in cache, so the table is held only once. A file that does not go on as it began, or has line
breaks inside its cells, is read whole as text instead, and each column is typed afterwards.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from sshda.io.columns import assemble
from sshda.io.dataset import Dataset, Request
from sshda.io.dialect import NULLS, Dialect, find_dialect
from sshda.io.oddities import refuse_stray_rows
from sshda.io.streams import Opener, open_text
from sshda.runtime.memory import require_memory
from sshda.runtime.threads import thread_count
from sshda.tables.cells import Cells, is_in, matches
from sshda.tables.frame import Parts
from sshda.tables.matrices import stack
from sshda.tables.numerals import BOUND, read_numerals

Parsed: TypeAlias = tuple[NDArray[np.float64], dict[int, Any]]
"""The features that were read as numbers, in order, and all other columns as text, by their positions in the file."""

_BLOCK_BYTES = 2**20
_BLOCK_ROWS = 256  # Arrow makes an array of each column in each block, so a wide table needs large blocks


def read_delimited(opener: Opener, size: int, request: Request, delimiter: str | None = None) -> Dataset:
    """`size` is a number of bytes that the text has at least."""
    dialect = find_dialect(opener, request, delimiter)
    roles = dialect.roles
    require_memory(8 * size / dialect.longest_line * len(roles.features), "Reading the table", "Split the file.")
    numbers, texts = parse_blocks(opener, dialect, thread_count(request.n_jobs)) or parse_whole(opener, dialect, size)
    if roles.features:
        refuse_stray_rows(numbers, texts, roles.names)
    labels, ids = (None if i is None else texts[i] for i in (roles.label, roles.id))
    return assemble(_typed(numbers, texts, dialect), labels, None if ids is None else ids.to_numpy(), roles, request)


def parse_blocks(opener: Opener, dialect: Dialect, threads: int) -> Parsed | None:
    """The table, or None if anything in it is irregular."""
    keys = [str(i) for i in range(len(dialect.roles.names))]
    types = dict.fromkeys(keys, pa.string()) | {keys[i]: pa.float64() for i in dialect.numeric}
    text_keys = [key for key in keys if types[key] == pa.string()]
    splitting = pyarrow.csv.ParseOptions(delimiter=dialect.delimiter)
    converting = pyarrow.csv.ConvertOptions(column_types=types, null_values=NULLS, decimal_point=dialect.decimal)

    def parse(number: int, block: memoryview) -> tuple[NDArray[np.float64], pa.Table]:
        skipped = 0 if number else dialect.header_lines
        reading = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(block) + 1, skip_rows=skipped, column_names=keys
        )
        table = pyarrow.csv.read_csv(pa.py_buffer(block), reading, splitting, converting)
        rows, texts = stack(table.select(dialect.numeric)), table.select(text_keys)
        # Arrow lets an unclosed quote swallow the rows after it, and keeps quotes that follow a space.
        unsure = np.flatnonzero(np.isnan(rows[:, :1]).all(axis=1))
        if _holds(texts, '[\r\n]|^ +"') or len(_blank(texts, unsure[np.isnan(rows[unsure]).all(axis=1)])):
            raise pa.ArrowInvalid
        return rows, texts

    values, tables, n_rows = bytearray(), [], 0
    try:
        for rows, table in _in_order(parse, _blocks(opener, _block_size(dialect)), threads):
            values += rows.ravel().data
            tables.append(table)
            n_rows += len(rows)
    except pa.ArrowInvalid:
        return None
    texts = dict(zip(map(int, text_keys), pa.concat_tables(tables).columns, strict=True))
    return np.frombuffer(values).reshape(n_rows, len(dialect.numeric)), texts


def parse_whole(opener: Opener, dialect: Dialect, size: int) -> Parsed:
    require_memory(4 * size, "Reading the table as text", "Split the file, or save it as Parquet.")
    with open_text(opener) as file:
        deque(islice(file, dialect.header_lines), 0)
        text = file.read()
    mark = re.escape(dialect.delimiter)
    if dialect.delimiter == " " or ' "' in text:  # Arrow does not pass over the spaces that begin a cell
        text = re.sub(rf'(?:^|(?<=[{mark}\r\n])) *("[^"]*(?:""[^"]*)*")?', r"\1", text)
    keys = [str(i) for i in range(len(dialect.roles.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=_block_size(dialect), column_names=keys),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.replace(dialect.delimiter, "").strip() else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        _name_the_fault(opener, dialect)
        raise
    if _holds(table, "[\r\n]"):
        _name_the_fault(opener, dialect)
    rows = np.arange(table.num_rows)
    if len(blank := _blank(table, rows)):
        table = table.take(np.delete(rows, blank))
    return np.empty((table.num_rows, 0)), dict(enumerate(table.columns))


def _typed(numbers: NDArray[np.float64], texts: dict[int, Any], dialect: Dialect) -> Parts:
    """The features, with each column of text that holds only numbers or booleans among the numbers."""
    features = dialect.roles.features
    columns = {place: _typed_column(texts[i], dialect.decimal) for place, i in enumerate(features) if i in texts}
    others = {place: column for place, column in columns.items() if not isinstance(column, tuple)}
    if len(others) == len(columns):
        return Parts(numbers, others)
    numeric = np.delete(np.arange(len(features)), list(others))
    X = np.empty((len(numbers), len(numeric)))
    is_new = np.isin(numeric, list(columns))
    X[:, ~is_new] = numbers
    X[:, is_new] = np.array([columns[place][0] for place in numeric[is_new]]).T
    return Parts(X, others, np.array([place for place in numeric[is_new] if columns[place][1]], np.intp))


def _typed_column(column: Any, decimal: str) -> Any:
    """Its values and whether they are booleans; or else its text, in which numbers have a decimal point."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return pc.if_else(is_in(column, NULLS), None, column).cast(pa.float64()).to_numpy(), False
    cells = Cells.of(column)
    if len(cells.texts) and is_in(cells.texts, ["true", "false"]).all():
        return cells.spread(is_in(cells.texts, ["true"]), np.nan), True
    values = read_numerals(cells.texts, decimal)
    is_number = ~np.isnan(values)
    if is_number.all() and not matches(cells.texts, f"{BOUND}.*").any():
        return cells.spread(values, np.nan), False
    if decimal == "." or not is_number.any():
        return column
    swapped = pc.replace_substring(pc.replace_substring(cells.texts, ".", "\0"), ",", ".")
    texts = pc.if_else(is_number, pc.replace_substring(swapped, "\0", ","), cells.texts)
    return texts.take(pa.array(cells.codes, mask=cells.is_gap))


def _holds(texts: pa.Table, pattern: str) -> bool:
    return any(pc.any(pc.match_substring_regex(column, pattern)).as_py() for column in texts.columns)


def _blank(texts: pa.Table, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Those of `rows` that hold nothing."""
    for column in texts.itercolumns():
        if not len(rows):
            break
        rows = rows[matches(column.take(rows), r"\s*")]
    return rows


def _name_the_fault(opener: Opener, dialect: Dialect) -> None:
    """Raise for the first row with a stray quote or the wrong number of cells. Arrow tells neither line nor cause."""
    with open_text(opener) as text:
        lines = islice(text, dialect.header_lines, None)
        reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
        row, line, width = 1, dialect.header_lines + 1, len(dialect.roles.names)
        try:
            for cells in reader:
                is_filled = any(map(str.strip, cells))
                if is_filled and len(cells) != width:
                    raise ValueError(
                        f"Row {row} (line {line}) has {len(cells)} cells, but there are {width} columns. Delete it if "
                        f"it is a note; put quotes around a value that holds {dialect.delimiter!r}."
                    )
                row, line = row + is_filled, dialect.header_lines + reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"Row {row} (line {line}) has a quote that is not closed properly: {error}.") from None


def _block_size(dialect: Dialect) -> int:
    return min(max(_BLOCK_BYTES, _BLOCK_ROWS * dialect.longest_line), 2**30)


def _blocks(opener: Opener, size: int) -> Iterator[memoryview]:
    """The file in runs of whole lines."""
    with opener() as stream:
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

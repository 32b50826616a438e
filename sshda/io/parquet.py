"""Parquet."""

from pathlib import Path

import pyarrow.parquet

from sshda.io.columns import assign_roles, from_arrow
from sshda.io.dataset import Dataset, Request
from sshda.runtime.memory import require_memory


def read_parquet(path: Path, request: Request) -> Dataset:
    with pyarrow.parquet.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
        roles, names = assign_roles(schema.names, request, index), schema.names
        require_memory(16 * rows * len(roles.features), f"Reading {path}", "Split the file.")
        used = sorted({*roles.features, *(i for i in (roles.label, roles.id) if i is not None)})
        table = file.read([names[i] for i in used])
    columns = dict(zip(used, table.columns, strict=True))
    unread = pyarrow.nulls(rows)
    return from_arrow(pyarrow.table([columns.get(i, unread) for i in range(len(names))], names), roles, request)

"""Parquet."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from sshda.io.columns import assemble, assign_roles
from sshda.io.dataset import Dataset, Request
from sshda.io.matrices import check_finite
from sshda.runtime.memory import require_memory
from sshda.tables.matrices import stack

_NUMERIC = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)


def read_parquet(path: Path, request: Request) -> Dataset:
    with pyarrow.parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
        roles = assign_roles(schema.names, request, index)
        fields = [schema.field(i) for i in roles.features]
        for field in fields:
            if not any(is_kind(field.type) for is_kind in _NUMERIC):
                raise ValueError(
                    f"Column {field.name!r} holds {field.type}, not numbers. Pass --id or --ignore to leave it out."
                )
        if not file.metadata.num_rows:
            raise ValueError("The table has no row.")
        require_memory(16 * file.metadata.num_rows * len(fields), f"Reading {path}", "Split the file.")
        label, id = (None if i is None else schema.names[i] for i in (roles.label, roles.id))
        names = [field.name for field in fields]
        table = file.read([*names, *{label, id} - {None}])

    dtype = np.float32 if all(field.type == pa.float32() for field in fields) else np.float64
    kind = pa.from_numpy_dtype(dtype)
    X = stack(table.select(names).cast(pa.schema([(name, kind) for name in names]), safe=False), dtype)
    check_finite(X, names)
    labels = None if label is None else table[label]
    return assemble(X, labels, None if id is None else table[id].to_pylist(), roles, request)

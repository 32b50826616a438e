"""Weka's ARFF."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from sshda.io.columns import assign_roles, find, from_arrow
from sshda.io.dataset import Dataset, Request
from sshda.io.extras import reading_as, require
from sshda.io.streams import open_bytes, open_text
from sshda.runtime.memory import require_memory

_DATE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*$""")


def read_arff(path: Path, request: Request) -> Dataset:
    """Without a column of the default name, the class is the last attribute if that is nominal, as in Weka."""
    arff = require("arff", "arff")
    with open_text(lambda: open_bytes(path)) as file:
        text = _DATE.sub(r"\1string", file.read())  # the library knows no dates, and the encoder reads them from text
    lines = text.splitlines()
    width = sum(line.lstrip()[:10].lower() == "@attribute" for line in lines)
    require_memory(16 * width * len(lines), f"Reading {path}", "Save a sparse table in the svmlight format.")
    with reading_as("an ARFF file"):
        content = arff.load(lines)
    if not content["data"]:
        raise ValueError("The table has no row.")
    names, kinds = zip(*content["attributes"], strict=True)
    if request.label == "label" and find(names, "label") is None and isinstance(kinds[-1], list):
        request = replace(request, label=names[-1])
    columns = [_column(values, kind) for values, kind in zip(zip(*content["data"], strict=True), kinds, strict=True)]
    return from_arrow(pa.table(columns, names), assign_roles(names, request), request)


def _column(values: Any, kind: str | list[str]) -> Any:
    if isinstance(kind, list):
        return pa.array(values, pa.string()).dictionary_encode()
    return pa.array(values, {"STRING": pa.string(), "INTEGER": pa.int64()}.get(kind, pa.float64()))

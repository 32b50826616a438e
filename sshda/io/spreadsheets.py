"""Excel and OpenDocument workbooks. A sheet is read as its CSV export would be, titles and notes included."""

import csv
import io
import warnings
from datetime import timedelta
from pathlib import Path
from typing import Any

from sshda.io.dataset import Dataset, Request
from sshda.io.delimited import read_delimited
from sshda.io.dialect import anchors_of, is_named
from sshda.io.extras import reading_as, require
from sshda.runtime.memory import require_memory
from sshda.runtime.options import option

_TITLE_ROWS = 100


def read_spreadsheet(path: Path, request: Request) -> Dataset:
    calamine = require("python_calamine", "spreadsheets")
    require_memory(50 * path.stat().st_size, f"Reading {path}", "Save the sheet as CSV.")
    with reading_as("a spreadsheet"), calamine.CalamineWorkbook.from_path(str(path)) as book:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        names = names if request.sheet is None else book.sheet_names
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The default load_merged_cells")  # either will do: they are not used
            sheets = {name: book.get_sheet_by_name(name) for name in names if request.sheet in (None, name)}
    if not sheets:
        raise ValueError(f"No sheet is named {request.sheet!r}; there are {names}." if names else "It shows no sheet.")
    sheet = _choose(sheets, request)
    text = io.StringIO("\n" * (sheet.start[0] if sheet.start else 0))  # so that a message's line is the sheet's row
    text.seek(0, io.SEEK_END)
    csv.writer(text).writerows([_text(cell) for cell in row] for row in sheet.to_python())
    data = text.getvalue().encode()
    return read_delimited(lambda: io.BytesIO(data), len(data), request, ",")


def _choose(sheets: dict[str, Any], request: Request) -> Any:
    """The only sheet that holds anything, or the only one with the columns that are wanted."""
    filled, anchors = {name: sheet for name, sheet in sheets.items() if sheet.height} or sheets, anchors_of(request)
    named = [
        sheet
        for sheet in filled.values()
        if len(filled) == 1 or any(is_named(map(str, row), anchors) for row in sheet.to_python(nrows=_TITLE_ROWS))
    ]
    if len(named) != 1:
        raise ValueError(f"It has the sheets {list(filled)}. Choose one with {option('sheet')}.")
    return named[0]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 2**53:
            return str(int(cell))
        text = repr(cell)
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text  # 1.234 might be thousands; 1.2340 is not
    if isinstance(cell, timedelta):
        return f"{cell // timedelta(hours=1)}:{cell.seconds // 60 % 60:02}:{cell.seconds % 60:02}"
    return str(cell)

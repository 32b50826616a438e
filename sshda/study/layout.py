"""Breaking a table that is too wide into blocks of columns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias


class Text(NamedTuple):
    text: str
    bold: bool = False


Grid: TypeAlias = list[list[Text]]
"""The header and then each row, with the rows' names first."""


def column_blocks(grid: Grid, limit: float, width: Callable[[Sequence[Text]], float]) -> list[Grid]:
    """As few blocks as keep within `limit`, each with the rows' names, and about equally wide."""
    names, *widths = map(width, zip(*grid, strict=True))
    blocks = _filled(widths, limit - names)
    while len(blocks) > 1:
        narrower = _filled(widths, max(sum(widths[column] for column in block) for block in blocks) - 0.5)
        if len(narrower) > len(blocks) or narrower == blocks:
            break
        blocks = narrower
    return [[[row[0], *(row[1 + column] for column in block)] for row in grid] for block in blocks]


def _filled(widths: list[float], room: float) -> list[list[int]]:
    blocks: list[list[int]] = [[]]
    for column, width in enumerate(widths):
        if blocks[-1] and sum(widths[each] for each in blocks[-1]) + width > room:
            blocks.append([])
        blocks[-1].append(column)
    return blocks

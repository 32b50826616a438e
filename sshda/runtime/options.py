"""Naming an option in a message, as the reader of that message would write it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

Spelling: TypeAlias = Callable[[str, Any], str]
"""Gives the text for a keyword and its value, which is `...` if the message names none."""


def _as_keyword(name: str, value: Any) -> str:
    return f"`{name}`" if value is ... else f"{name}={value!r}"


_spelling: ContextVar[Spelling] = ContextVar("spelling", default=_as_keyword)


def option(name: str, value: Any = ...) -> str:
    """The keyword `name`, for an error, a warning or a note. The command line turns it into its own option.

    Examples
    --------
    >>> f"Pass {option('ignore', 'age')}, or name the ids with {option('id')}."
    "Pass ignore='age', or name the ids with `id`."
    """
    return _spelling.get()(name, value)


@contextmanager
def spelling_options(spelling: Spelling) -> Iterator[None]:
    """Let `spelling` write every `option` that this thread names within the block."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)

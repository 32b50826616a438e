"""What the commands say on standard error."""

import shlex
import sys
from argparse import Namespace
from typing import Any

_WORDS = {("paired", "False"): "no", ("paired", "True"): "rows", ("scale", "False"): "no"}
"""The values that the command line writes otherwise than Python does."""


def as_flag(name: str, value: Any = ...) -> str:
    """A Python keyword as the command line's option."""
    flag = "--" + name.replace("_", "-")
    if value is ...:
        return flag
    text = shlex.quote(_WORDS.get((name, str(value)), str(value)))
    return f"{flag}{'=' if text.startswith('-') else ' '}{text}"


def say(message: str) -> None:
    """One line, free of the control characters that a file's own text could bring."""
    print("".join(each if each.isprintable() else "?" for each in " ".join(message.split())), file=sys.stderr)


def inform(arguments: Namespace, message: str) -> None:
    if not arguments.quiet:
        say(message)


def shows_progress(arguments: Namespace) -> bool:
    return not arguments.quiet and sys.stderr.isatty()

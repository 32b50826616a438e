"""The `sshda` command. Nothing heavy is imported until the arguments are known to be good."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from sshda.cli.messages import as_flag, say
from sshda.cli.parser import build_parser
from sshda.runtime.options import spelling_options


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code: 0, 1 for an error, or 130 if interrupted. Bad usage exits with 2."""
    arguments = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings(), spelling_options(as_flag):
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = _show_warning
            getattr(import_module(arguments.module), arguments.command)(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt:
        say("sshda: interrupted")
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, ValueError, TypeError, MemoryError, ImportError, RuntimeError) as error:
        if arguments.traceback:
            raise
        say(f"sshda: error: {_describe(error)}")
        return 1
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"sshda: warning: {message}")

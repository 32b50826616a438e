"""What the commands say on standard error."""

import sys
from argparse import Namespace


def say(message: str) -> None:
    """One line, free of the control characters that a file's own text could bring."""
    print("".join(each if each.isprintable() else "?" for each in " ".join(message.split())), file=sys.stderr)


def inform(arguments: Namespace, message: str) -> None:
    if not arguments.quiet:
        say(message)


def shows_progress(arguments: Namespace) -> bool:
    return not arguments.quiet and sys.stderr.isatty()

"""The options that several commands share, and the types of their values."""

import ast
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import Any, NamedTuple

from sshda.methods import METHODS


class Command(NamedTuple):
    """`module` holds a function called `name`, and is imported only once the arguments are known to be good."""

    name: str
    summary: str
    module: str
    parts: tuple[Callable[[ArgumentParser], Any], ...] = ()


def add_domains(parser: ArgumentParser) -> None:
    add_source(parser.add_argument, required=True)
    add_target(parser)


def add_source(add: Callable[..., Any], required: bool = False) -> None:
    help = "labelled rows; repeat for several sources"
    add("--source", required=required, action="append", default=[], metavar="FILE", help=help)


def add_target(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", required=True, metavar="FILE", help="the rows to label, with any labels that they have")
    help = "more of the target's labels, by id or row, as filled in after suggest; may be repeated"
    add("--answers", action="append", default=[], metavar="FILE", help=help)
    help = "a source's column means the same as this one of the target; may be repeated"
    add("--rename", type=assignment, action="append", default=[], metavar="SOURCE=TARGET", help=help)


def add_method(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", type=method_name, default="autohda", help=f"{', '.join(METHODS)} (default: %(default)s)")
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help="a parameter; may be repeated")


def add_table(parser: ArgumentParser) -> Callable[..., Any]:
    add = parser.add_argument_group("reading files").add_argument
    add("--id", metavar="COLUMN", help="names the rows (default: 'id', or the unnamed column of R and pandas)")
    add("--ignore", action="append", default=[], metavar="COLUMN", help="is not a feature; may be repeated")
    add("--keep", action="append", default=[], metavar="COLUMN", help="is a feature, although it looks like ids")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',', where the numbers leave it open")
    add("--trial", type=count, default=1, metavar="N", help="which split of an archive of splits (default: 1)")
    add("--sheet", metavar="NAME", help="of a workbook (default: the one with the labels, or the model's columns)")
    return add


def add_files(parser: ArgumentParser) -> None:
    add = add_table(parser)
    add("--label", metavar="COLUMN", help="holds the classes (default: label)")
    add("--source-label", metavar="COLUMN", help="holds them in the source, if that differs")
    add("--label-file", metavar="FILE", help="the target's labels, one for each row in order")
    add("--source-label-file", action="append", default=[], metavar="FILE", help="likewise; one for each source")
    add("--source-sheet", metavar="NAME", help="the source's sheet of a workbook")
    help = "means no label, as an empty cell does; may be repeated (default: -1, ?, NULL and the spellings of NA)"
    add("--unlabeled", action="append", metavar="TEXT", help=help)
    add("--source-variables", metavar="X:Y", help="the features and labels in .mat or .npz; the matrix in .h5ad")
    add("--target-variables", metavar="X:Y", help="likewise; X:Y/X_TEST:Y_TEST adds rows whose labels are held out")


def add_running(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=count, metavar="N", help="threads; in compare and report, fits at a time")
    add("--quiet", "-q", action="store_true", help="show no progress or summary")
    add("--traceback", action="store_true", help="show where an error arose")


def method_name(text: str) -> str:
    if text.lower() not in METHODS:
        raise ArgumentTypeError(f"no method is named {text!r}; choose from {', '.join(METHODS)}")
    return text.lower()


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def share(text: str) -> float:
    if isinstance(value := _value(text), int | float) and 0 <= value <= 1:
        return float(value)
    raise ArgumentTypeError(f"{text!r} is not a number from 0 to 1")


def several(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: list(dict.fromkeys(parse(part.strip()) for part in text.split(",")))


def setting(text: str) -> tuple[str, Any]:
    name, value = assignment(text)
    return name, _value(value)


def sweep(text: str) -> tuple[str, list[Any]]:
    name, values = assignment(text)
    return name, [_value(value.strip()) for value in values.split(",")]


def assignment(text: str) -> tuple[str, str]:
    name, _, value = map(str.strip, text.partition("="))
    if not name or not value:
        raise ArgumentTypeError(f"{text!r} must read NAME=VALUE")
    return name, value


def _value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text

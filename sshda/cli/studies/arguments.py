"""The arguments of the commands that study methods and sources."""

from argparse import ArgumentParser, ArgumentTypeError

from sshda.cli.options import (
    Command,
    add_domains,
    add_files,
    add_method,
    assignment,
    count,
    method_name,
    setting,
    several,
    sweep,
)
from sshda.methods import METHODS


def _methods(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help = f"from {', '.join(METHODS)}, or your own as MODULE:CLASS (default: %(default)s)"
    add("--methods", type=several(_any_method), default="autohda,khda,svmt", metavar="A,B", help=help)
    help = "a parameter of each method that has it, or METHOD.NAME=VALUE for one; may be repeated"
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help=help)


def _comparing(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--sweep", type=sweep, action="append", default=[], metavar="NAME=A,B", help="values of a parameter to try")
    add("--shots", type=several(count), metavar="N,N", help="labelled rows per class (default: 1,3,5, if possible)")
    add("--draw", choices=("per-class", "random"), default="per-class", help="random: as many labels, of any classes")


def _one_shots(parser: ArgumentParser) -> None:
    parser.add_argument("--shots", type=count, metavar="N", help="labelled rows per class (default: from the labels)")


def _study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--trials", type=count, metavar="N", help="random splits (default: 10 in compare, 20 in report)")
    help = "scikit-learn's scorers, such as f1_macro (default: accuracy, and more if the classes are uneven)"
    add("--scoring", type=several(str), metavar="A,B", help=help)
    add("--source-rows", type=count, metavar="N", help="the most source rows per class in a split")
    add("--test-rows", type=count, metavar="N", help="the most test rows per class in a split")


def _sizes(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help = "target_rows (the default), source_rows, features, classes or threads, with any values; may be repeated"
    add("--sweep", type=_size_values, action="append", default=[], metavar="SIZE[=N,N]", help=help)
    add("--base", type=_size, action="append", default=[], metavar="SIZE=N", help="a size while another is swept")
    add("--shots", type=count, default=3, metavar="N", help="labelled rows per class (default: %(default)s)")
    add("--seconds", type=float, default=60, metavar="S", help="the most that a fit may take (default: %(default)s)")
    add("--max-memory", metavar="SIZE", help="the most that it may hold, such as 4GiB (default: 90 %% of what is free)")


def _optional_domains(parser: ArgumentParser) -> None:
    """Without files, the rows are synthetic."""
    add_domains(parser)
    for action in parser._actions:
        action.required = False


def _every_study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", help="write tables, plots and a web page here; a stopped run resumes from it")
    help = "keep apart the objects that both files describe, matched by row or by id; auto lets shared ids link them"
    add("--paired", choices=("auto", "rows", "ids", "no"), default="auto", help=help)
    help = "standardise columns for the methods that do not; auto does if their sizes differ (default: %(default)s)"
    add("--scale", choices=("auto", "yes", "no"), default="auto", help=help)
    add("--seed", type=int, default=0, metavar="N", help="of the splits (default: %(default)s)")


def _any_method(text: str) -> str:
    return text if ":" in text else method_name(text)


def _size(text: str) -> tuple[str, int]:
    name, values = _size_values(text)
    if values is None or len(values) > 1:
        raise ArgumentTypeError(f"{text!r} must read SIZE=N, such as features=64")
    return name, values[0]


def _size_values(text: str) -> tuple[str, list[int] | None]:
    name, values = assignment(text) if "=" in text else (text, "")
    return name.replace("-", "_"), several(count)(values) if values else None


_MODULE = "sshda.cli.studies.commands"
_LAST = (_every_study, add_files)
COMMANDS = [
    Command(
        "compare",
        "score methods on the same few-label splits",
        _MODULE,
        (add_domains, _methods, _comparing, _study, *_LAST),
    ),
    Command("report", "test whether the source helps", _MODULE, (add_domains, add_method, _one_shots, _study, *_LAST)),
    Command(
        "scale",
        "measure how time and memory grow, on synthetic rows or samples of yours",
        _MODULE,
        (_optional_domains, _methods, _sizes, *_LAST),
    ),
]

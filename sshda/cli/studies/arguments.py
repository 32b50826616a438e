"""The arguments of the commands that study methods and sources."""

from argparse import ArgumentParser

from sshda.cli.options import Command, add_domains, add_files, add_method, count, method_name, setting, several, sweep
from sshda.methods import METHODS


def _methods(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help = f"from {', '.join(METHODS)} (default: %(default)s)"
    add("--methods", type=several(method_name), default="autohda,khda,svmt", metavar="A,B", help=help)
    help = "a parameter of each method that has it, or METHOD.NAME=VALUE for one; may be repeated"
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE", help=help)
    add("--sweep", type=sweep, action="append", default=[], metavar="NAME=A,B", help="values of a parameter to try")
    add("--shots", type=several(count), metavar="N,N", help="labelled rows per class (default: 1,3,5, if possible)")


def _one_shots(parser: ArgumentParser) -> None:
    parser.add_argument("--shots", type=count, metavar="N", help="labelled rows per class (default: from the labels)")


def _study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--trials", type=count, metavar="N", help="random splits (default: 10 in compare, 20 in report)")
    add("--out", metavar="DIR", help="write tables and a web page here; a stopped run resumes from it")
    help = "whether both files describe the same objects, matched by row or by id (default: %(default)s)"
    add("--paired", choices=("auto", "rows", "ids", "no"), default="auto", help=help)
    add("--source-rows", type=count, metavar="N", help="the most source rows per class in a split")
    add("--test-rows", type=count, metavar="N", help="the most test rows per class in a split")
    add("--seed", type=int, default=0, metavar="N", help="of the splits (default: %(default)s)")


_MODULE = "sshda.cli.studies.commands"
COMMANDS = [
    Command(
        "compare", "score methods on the same few-label splits", _MODULE, (add_domains, _methods, _study, add_files)
    ),
    Command(
        "report", "test whether the source helps", _MODULE, (add_domains, add_method, _one_shots, _study, add_files)
    ),
]

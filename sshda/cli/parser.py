"""The commands and their options."""

import ast
from argparse import Action, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import Any, NoReturn

from sshda.methods import METHODS

_EXAMPLES = """\
examples:
  sshda demo
  sshda fit --source texts.csv --target images.csv --out labels.csv --save model.sshda
  sshda predict model.sshda new_images.csv --out new_labels.csv
  sshda report --source texts.csv --target images.csv --out report

Files may be CSV, TSV, Parquet, npz, svmlight or MATLAB. A table has a row of column
names, numeric features and a column named "label", which is empty where the class
is unknown. "sshda COMMAND --help" lists a command's options."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"sshda: error: {message} (see {self.prog} --help)\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import distributions

        print("sshda", next((each.version for each in distributions(name="sshda")), "(not installed)"))
        parser.exit()


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="sshda",
        description="Label a target from a few of its labels and a labelled source whose features differ.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *parts: Callable[[ArgumentParser], Any]) -> None:
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False)
        for add_options in (*parts, _running):
            add_options(command)

    add("fit", "label every row of the target", _domains, _labels_out, _save, _method, _files)
    add("predict", "label new rows with a saved model", _new_rows, _labels_out, _table)
    add("compare", "score methods on the same few-label splits", _domains, _methods, _study, _files)
    add("report", "test whether the source helps", _domains, _method, _one_shots, _study, _files)
    add("demo", "try it on real digits; nothing is downloaded")
    return parser


def _domains(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--source", required=True, action="append", metavar="FILE", help="labelled rows; repeat for several sources")
    add("--target", required=True, metavar="FILE", help="other features, and at least one label of each class")


def _new_rows(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from fit --save or sshda.save")
    parser.add_argument("file", metavar="FILE", help="the target's features; columns are matched by name")
    parser.add_argument("--variables", metavar="X", help="the features' variable in a .mat or .npz file")


def _labels_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="FILE", help="CSV of ids, label and confidence; - prints it")


def _save(parser: ArgumentParser) -> None:
    parser.add_argument("--save", metavar="MODEL", help="keep the fitted model, for predict")


def _method(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", type=_method_name, default="autohda", help=f"{', '.join(METHODS)} (default: %(default)s)")
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help="a parameter; may be repeated")


def _methods(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help = f"from {', '.join(METHODS)} (default: %(default)s)"
    add("--methods", type=_several(_method_name), default="autohda,khda,svmt", metavar="A,B", help=help)
    help = "a parameter of each method that has it, or METHOD.NAME=VALUE for one; may be repeated"
    add("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help=help)
    add("--sweep", type=_sweep, action="append", default=[], metavar="NAME=A,B", help="values of a parameter to try")
    add("--shots", type=_several(_count), metavar="N,N", help="labelled rows per class (default: 1,3,5, if possible)")


def _one_shots(parser: ArgumentParser) -> None:
    parser.add_argument("--shots", type=_count, metavar="N", help="labelled rows per class (default: from the labels)")


def _study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--trials", type=_count, metavar="N", help="random splits (default: 10 in compare, 20 in report)")
    add("--out", metavar="DIR", help="write tables and a web page here; a stopped run resumes from it")
    help = "whether both files describe the same objects, matched by row or by id (default: %(default)s)"
    add("--paired", choices=("auto", "rows", "ids", "no"), default="auto", help=help)
    add("--source-rows", type=_count, metavar="N", help="the most source rows per class in a split")
    add("--test-rows", type=_count, metavar="N", help="the most test rows per class in a split")
    add("--seed", type=int, default=0, metavar="N", help="of the splits (default: %(default)s)")


def _table(parser: ArgumentParser) -> Callable[..., Any]:
    add = parser.add_argument_group("reading files").add_argument
    add("--id", metavar="COLUMN", help="names the rows (default: 'id', or the unnamed column of R and pandas)")
    add("--ignore", action="append", default=[], metavar="COLUMN", help="is not a feature; may be repeated")
    add("--keep", action="append", default=[], metavar="COLUMN", help="is a feature, although it looks like ids")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',', where the numbers leave it open")
    add("--trial", type=_count, default=1, metavar="N", help="which split of an archive of splits (default: 1)")
    return add


def _files(parser: ArgumentParser) -> None:
    add = _table(parser)
    add("--label", default="label", metavar="COLUMN", help="holds the classes (default: %(default)s)")
    add("--source-label", metavar="COLUMN", help="holds them in the source, if that differs")
    help = "means no label, as an empty cell does; may be repeated (default: -1, ?, NULL and the spellings of NA)"
    add("--unlabeled", action="append", metavar="TEXT", help=help)
    add("--source-variables", metavar="X:Y", help="the features and labels in a .mat or .npz file")
    add("--target-variables", metavar="X:Y", help="likewise; X:Y/X_TEST:Y_TEST adds rows whose labels are held out")


def _running(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=_count, metavar="N", help="threads; in compare and report, fits at a time")
    add("--quiet", "-q", action="store_true", help="show no progress or summary")
    add("--traceback", action="store_true", help="show where an error arose")


def _method_name(text: str) -> str:
    if text.lower() not in METHODS:
        raise ArgumentTypeError(f"no method is named {text!r}; choose from {', '.join(METHODS)}")
    return text.lower()


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _several(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: list(dict.fromkeys(parse(part.strip()) for part in text.split(",")))


def _setting(text: str) -> tuple[str, Any]:
    name, value = _assignment(text)
    return name, _value(value)


def _sweep(text: str) -> tuple[str, list[Any]]:
    name, values = _assignment(text)
    return name, [_value(value.strip()) for value in values.split(",")]


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = map(str.strip, text.partition("="))
    if not name or not value:
        raise ArgumentTypeError(f"{text!r} must read NAME=VALUE, such as rho=2")
    return name, value


def _value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text

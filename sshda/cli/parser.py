"""The parser of all commands."""

from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from sshda.cli.labelling import arguments as labelling
from sshda.cli.options import Command, add_running
from sshda.cli.studies import arguments as studies

_COMMANDS = [
    *labelling.COMMANDS,
    *studies.COMMANDS,
    Command("demo", "try it on real digits; nothing is downloaded", "sshda.cli.demo"),
]
_EXAMPLES = """\
examples:
  sshda demo
  sshda fit --source texts.csv --target images.csv --out labels.csv --save model.sshda
  sshda predict model.sshda new_images.csv --out new_labels.csv
  sshda suggest --target images.csv --rows 20 --out to_label.xlsx
  sshda report --source texts.csv --target images.csv --out report

Files may be CSV, TSV, Parquet, Excel, OpenDocument, ARFF, h5ad, svmlight, Matrix
Market, npy, npz or MATLAB. A table has a row of column names, and may hold text,
dates and gaps. Its column "label" is empty where the class is unknown.
"sshda COMMAND --help" lists a command's options."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"sshda: error: {message} (see {self.prog} --help)\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from sshda.version import __version__

        print("sshda", __version__)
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
    for name, summary, module, parts in _COMMANDS:
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False)
        command.set_defaults(module=module)
        for add_options in (*parts, add_running):
            add_options(command)
    return parser

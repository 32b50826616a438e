"""The arguments of the commands that label rows."""

from argparse import ArgumentParser

from sshda.cli.options import Command, add_domains, add_files, add_method, add_table


def _new_rows(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from fit --save or sshda.save")
    parser.add_argument("file", metavar="FILE", help="the target's features; columns are matched by name")
    parser.add_argument("--variables", metavar="X", help="the features' variable in a .mat or .npz file")


def _labels_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="FILE", help="CSV of ids, label and confidence; - prints it")


def _save(parser: ArgumentParser) -> None:
    parser.add_argument("--save", metavar="MODEL", help="keep the fitted model, for predict")


_MODULE = "sshda.cli.labelling.commands"
COMMANDS = [
    Command("fit", "label every row of the target", _MODULE, (add_domains, _labels_out, _save, add_method, add_files)),
    Command("predict", "label new rows with a saved model", _MODULE, (_new_rows, _labels_out, add_table)),
]

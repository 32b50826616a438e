"""The arguments of the commands that label rows."""

from argparse import ArgumentParser

from sshda.cli.options import Command, add_files, add_method, add_source, add_table, add_target, count, share

_FORMATS = ".csv, .tsv, .csv.gz, .parquet, .xlsx or .ods; - prints CSV"


def _new_rows(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from fit --save or sshda.save")
    parser.add_argument("file", metavar="FILE", help="the target's features; columns are matched by name")
    parser.add_argument("--variables", metavar="X", help="the features' variable in a .mat, .npz or .h5ad file")


def _domains(parser: ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group(required=True)
    add_source(either.add_argument)
    either.add_argument("--no-source", action="store_true", help="fit on the target alone")
    add_target(parser)
    help = "answers for a random sample from suggest --audit; they only measure the accuracy"
    parser.add_argument("--audit", action="append", default=[], metavar="FILE", help=help)
    parser.add_argument("--save", metavar="MODEL", help="keep the fitted model, for predict")


def _labels_out(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("writing labels").add_argument
    add("--out", required=True, metavar="FILE", help=f"ids, label and confidence, as {_FORMATS}")
    add("--probabilities", action="store_true", help="add the probability of every class")
    add("--novelty", action="store_true", help="add a score from 0 to 1, higher for a row of no known class")
    add("--min-confidence", type=share, metavar="P", help="leave a label empty if its confidence is lower")
    add("--max-novelty", type=share, metavar="SCORE", help="leave a label empty if its row's novelty is higher")


def _questions(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_source(add)
    add_target(parser)
    add("--rows", "-n", type=count, default=20, metavar="N", help="how many to choose (default: %(default)s)")
    add("--out", required=True, metavar="FILE", help=f"the rows to fill in, as {_FORMATS}")
    add("--audit", action="store_true", help="draw the rows at random, to measure the accuracy with fit --audit")
    help = "of that draw, or of the sample of a large target (default: %(default)s)"
    add("--seed", type=int, default=0, metavar="N", help=help)


_MODULE = "sshda.cli.labelling.commands"
COMMANDS = [
    Command("fit", "label every row of the target", _MODULE, (_domains, _labels_out, add_method, add_files)),
    Command("predict", "label new rows with a saved model", _MODULE, (_new_rows, _labels_out, add_table)),
    Command("suggest", "choose the rows to label next", "sshda.cli.labelling.suggesting", (_questions, add_files)),
]

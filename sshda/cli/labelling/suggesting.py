"""`sshda suggest`."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import sshda
from sshda.cli.classes import labeled
from sshda.cli.files import as_source, input_paths, read_domains
from sshda.cli.labelling.commands import check_out, fit_model, write_out
from sshda.cli.labelling.summary import summary
from sshda.cli.messages import inform
from sshda.io.answers import questions
from sshda.io.dataset import Dataset
from sshda.io.output import Table, as_written
from sshda.io.reading import read
from sshda.methods import make_method
from sshda.slips import classes_in, tally


def suggest(arguments: Namespace) -> None:
    check_out(arguments, input_paths(arguments))
    _refuse_to_lose_answers(arguments.out)
    target, sources = read_domains(arguments, need_labels=False)
    if labeled(target.y).all():
        raise ValueError(f"Every row of {arguments.target} has a label already.")
    hints: Table = {}
    if arguments.audit:  # with no guess, which would sway the answers
        rows = sshda.audit_sample(target.y, arguments.rows, random_state=arguments.seed)
    else:
        source, options = (
            as_source(sources, arguments.rename),
            {"random_state": arguments.seed, "n_jobs": arguments.jobs},
        )
        rows = sshda.suggest(target.table, target.y, arguments.rows, source, target.ids, **options)
        if not len(rows):
            raise ValueError(f"No row of {arguments.target} needs a label: the source gives them all, by their ids.")
        hints = _guesses(arguments, target, sources, rows)
    write_out(arguments, questions(target, rows, hints))
    use = "fit as --audit" if arguments.audit else "fit or suggest as --answers"
    inform(arguments, f"Fill in the label of these {len(rows):,} rows, and pass the file to {use}.")


def _guesses(arguments: Namespace, target: Dataset, sources: list[Dataset], rows: NDArray[np.intp]) -> Table:
    model = make_method("autohda", n_jobs=arguments.jobs)
    try:
        fit_model(model, arguments, target, sources)
    except ValueError:
        if len(classes_in(tally(target.y))) > 1:
            raise
        return dict.fromkeys(("guess", "confidence"), [None] * len(rows))  # nothing is known yet
    for line in summary(model, target, arguments.target, arguments.source):
        inform(arguments, line)
    confidence = model.label_distributions_[rows].max(axis=1)
    return {"guess": as_written(model.transduction_[rows]), "confidence": confidence.tolist()}


def _refuse_to_lose_answers(path: str) -> None:
    """A person's labels are the one thing that no command can make again."""
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return
    with suppress(ValueError, ImportError):
        if not labeled(read(path, columns=(), unlabeled=()).y).any():
            return
    raise ValueError(f"{path} may hold answers, which would be lost. Pass it to --answers, and name another --out.")

"""`sshda fit` and `sshda predict`."""

import sys
import warnings
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from sshda.cli.classes import labeled
from sshda.cli.files import (
    answers_in,
    as_source,
    check_outputs,
    input_paths,
    read_domains,
    refuse_unknown,
    table_options,
)
from sshda.cli.labelling.summary import audit, summary
from sshda.cli.messages import inform, say, shows_progress
from sshda.io.answers import with_answers
from sshda.io.dataset import Dataset
from sshda.io.models import FileLayout, read_model, write_model
from sshda.io.output import Table, as_written, check_format, with_ids, write_rows, write_table
from sshda.io.reading import read
from sshda.io.streams import format_of
from sshda.methods import make_method
from sshda.tables.frame import Frame


def fit(arguments: Namespace) -> None:
    check_out(arguments, [*input_paths(arguments), *arguments.audit], arguments.save)
    model = make_method(arguments.method, **{"n_jobs": arguments.jobs, **dict(arguments.set)})
    model._validate_params()
    _check_novelty(arguments, model)
    target, sources = read_domains(arguments, need_labels=not (model._uses_links and arguments.source))
    check_format(arguments.out, target.X.shape[0])
    audited = answers_in(arguments, arguments.audit, target)
    with_answers(np.full(target.X.shape[0], None), audited, target)
    unlabeled = ~labeled(target.y)
    if not unlabeled.any():
        warnings.warn(f"Every row of {arguments.target} has a label, so the output repeats them.", stacklevel=1)

    start = perf_counter()
    fit_model(model, arguments, target, sources)
    inform(arguments, f"{type(model).__name__} labelled {unlabeled.sum():,} rows in {perf_counter() - start:.2f} s")
    for line in summary(model, target, arguments.target, arguments.source):
        inform(arguments, line)
    if arguments.audit:
        say(audit(model, target, audited))

    write_out(arguments, _results(arguments, model, target, model.label_distributions_, unlabeled))
    if arguments.save is not None:
        first_index = target.columns.start if isinstance(target.columns, range) else None
        write_model(model, arguments.save, FileLayout(arguments.id, first_index))
        inform(arguments, f"Wrote {arguments.save}")


def predict(arguments: Namespace) -> None:
    check_out(arguments, [arguments.model, arguments.file])
    model, layout = read_model(arguments.model)
    model.set_params(n_jobs=arguments.jobs)
    _check_novelty(arguments, model)
    data = _read_for(model, layout, arguments)
    check_format(arguments.out, data.X.shape[0])
    probabilities = model.predict_proba(data.table)
    write_out(arguments, _results(arguments, model, data, probabilities, np.ones(len(probabilities), bool)))


def fit_model(model: Any, arguments: Namespace, target: Dataset, sources: list[Dataset]) -> None:
    bar = ["verbose"] if shows_progress(arguments) and hasattr(model, "verbose") else []
    model.set_params(**dict.fromkeys(bar, True))
    model.fit(target.table, target.y, source=as_source(sources, arguments.rename), ids=target.ids)
    model.set_params(**dict.fromkeys(bar, False))


def check_out(arguments: Namespace, inputs: list[str], model: str | None = None) -> None:
    check_outputs([*([] if arguments.out == "-" else [arguments.out]), *([] if model is None else [model])], inputs)
    check_format(arguments.out)


def write_out(arguments: Namespace, table: Table) -> None:
    if arguments.out == "-":
        write_rows(sys.stdout, table)
    else:
        write_table(arguments.out, table)
        inform(arguments, f"Wrote {arguments.out}")


def _check_novelty(arguments: Namespace, model: Any) -> None:
    if (arguments.novelty or arguments.max_novelty is not None) and not hasattr(model, "novelty"):
        raise ValueError(f"{type(model).__name__} does not score novelty. AutoHDA does.")


def _results(arguments: Namespace, model: Any, data: Dataset, probabilities: Any, is_predicted: Any) -> Table:
    """The output's columns. Only a predicted label is ever left empty."""
    codes = probabilities.argmax(axis=1)
    labels, confidence = as_written(model.classes_[codes]), probabilities.max(axis=1)
    table = {"label": labels, "confidence": confidence.tolist()}
    is_withheld = confidence < (arguments.min_confidence or 0)
    if arguments.novelty or arguments.max_novelty is not None:
        novelty = model.novelty(data.table)
        table["novelty"] = novelty.tolist()
        is_withheld |= novelty > (np.inf if arguments.max_novelty is None else arguments.max_novelty)
    if arguments.min_confidence is not None or arguments.max_novelty is not None:
        is_withheld &= is_predicted
        kept = [None if withheld else label for label, withheld in zip(labels, is_withheld.tolist(), strict=True)]
        table |= {"label": kept, "guess": labels}
        inform(arguments, f"The labels of {is_withheld.sum():,} doubtful or novel rows are left empty")
    if arguments.probabilities:
        headings = [f"probability_{name}" for name in as_written(model.classes_)]
        table |= dict(zip(headings, probabilities.T.tolist(), strict=True))
    return with_ids(table, data.ids, data.id_name)


def _read_for(model: Any, layout: FileLayout, arguments: Namespace) -> Dataset:
    """The file, with its columns as the model names them."""
    encoder, width = model.encoder_, model.n_features_in_
    columns: Any = None if layout.first_index is None else range(layout.first_index, layout.first_index + width)
    if encoder.names is not None:
        columns = encoder.names[encoder.needed].tolist()
    options: dict[str, Any] = table_options(arguments) | {"label": None, "columns": columns}
    options |= {"variables": arguments.variables, "sheet": arguments.sheet}

    def read_file(**changes: Any) -> Dataset:
        return read(arguments.file, **options | changes)

    data = None
    if arguments.id is None and layout.id_column is not None:
        with suppress(ValueError):  # this file need not have the fit's ids; any other fault comes up again
            data = read_file(id=layout.id_column)
    data = data or read_file()
    if isinstance(data.columns, list) and encoder.names is not None:
        return replace(data, table=Frame(data.table, columns))
    refuse_unknown(arguments, [data])
    if isinstance(data.columns, range) and len(data.columns) < width:  # the last features are zero throughout
        data = read_file(columns=range(data.columns.start, data.columns.start + width))
    if data.X.shape[0] == width != data.X.shape[1] and format_of(Path(arguments.file)) == ".mtx":
        data = read_file(variables="X.T")
    if data.X.shape[1] != width:
        advice = " If its samples are columns, pass --variables NAME.T." if width in data.X.shape else ""
        raise ValueError(f"{arguments.file}: It has {data.X.shape[1]} features, not the model's {width}.{advice}")
    return data if encoder.names is None else replace(data, table=Frame(data.X, encoder.names))

"""`sshda fit` and `sshda predict`."""

import sys
import warnings
from argparse import Namespace
from contextlib import suppress
from time import perf_counter
from typing import Any

import numpy as np

from sshda.cli.files import as_source, check_outputs, labeled, read_domains, table_options
from sshda.cli.messages import inform, shows_progress
from sshda.io.dataset import Dataset
from sshda.io.models import load, save
from sshda.io.output import write_labels, write_rows
from sshda.io.reading import read
from sshda.methods import make_method


def fit(arguments: Namespace) -> None:
    check_outputs(_outputs(arguments), [*arguments.source, arguments.target])
    model = make_method(arguments.method, **{"n_jobs": arguments.jobs, **dict(arguments.set)})
    model._validate_params()
    target, sources = read_domains(arguments)
    unlabeled = ~labeled(target.y)
    if not unlabeled.any():
        warnings.warn(f"Every row of {arguments.target} has a label, so the output repeats them.", stacklevel=1)

    bar = ["verbose"] if shows_progress(arguments) and hasattr(model, "verbose") else []
    start = perf_counter()
    model.set_params(**dict.fromkeys(bar, True)).fit(target.X, target.y, source=as_source(sources))
    model.set_params(**dict.fromkeys(bar, False))
    inform(arguments, f"{type(model).__name__} labelled {unlabeled.sum():,} rows in {perf_counter() - start:.2f} s")
    if target.truth is not None and (held_out := unlabeled & labeled(target.truth)).any():
        accuracy = np.mean(model.transduction_[held_out] == target.truth[held_out])
        inform(arguments, f"Accuracy on the file's {held_out.sum():,} held-out labels: {100 * accuracy:.1f} %")

    _write(arguments, model.transduction_, model.label_distributions_, target)
    if arguments.save is not None:
        _remember_layout(model, target, arguments.id)
        save(model, arguments.save)
        inform(arguments, f"Wrote {arguments.save}")


def predict(arguments: Namespace) -> None:
    check_outputs(_outputs(arguments), [arguments.model, arguments.file])
    model = load(arguments.model).set_params(n_jobs=arguments.jobs)
    data = _read_for(model, arguments)
    if data.X.shape[1] != model.n_features_in_:
        advice = " If its samples are columns, pass --variables NAME.T." if model.n_features_in_ in data.X.shape else ""
        raise ValueError(
            f"{arguments.file}: It has {data.X.shape[1]} features, not the model's {model.n_features_in_}.{advice}"
        )
    probabilities = model.predict_proba(data.X)
    _write(arguments, model.classes_[probabilities.argmax(axis=1)], probabilities, data)


def _outputs(arguments: Namespace) -> list[str]:
    model = getattr(arguments, "save", None)
    return [*([] if arguments.out == "-" else [arguments.out]), *([] if model is None else [model])]


def _write(arguments: Namespace, labels: Any, probabilities: Any, data: Dataset) -> None:
    columns = labels.tolist(), probabilities.max(axis=1).tolist(), data.ids, data.id_name
    if arguments.out == "-":
        write_rows(sys.stdout, *columns, ",")
    else:
        write_labels(arguments.out, *columns)
        inform(arguments, f"Wrote {arguments.out}")


def _remember_layout(model: Any, target: Dataset, id_column: str | None) -> None:
    """Keep with the model what `predict` needs to read another file alike."""
    if isinstance(target.columns, range):
        model.first_index_ = target.columns.start
    elif target.columns is not None:
        model.feature_names_in_ = np.array(target.columns, object)
    if id_column is not None:
        model.id_column_ = id_column


def _read_for(model: Any, arguments: Namespace) -> Dataset:
    names = vars(model).pop("feature_names_in_", None)  # matched here, so the model need not look for them
    first, width = getattr(model, "first_index_", None), model.n_features_in_
    columns = names.tolist() if names is not None else None if first is None else range(first, first + width)
    options: dict[str, Any] = table_options(arguments) | {"label": None, "variables": arguments.variables}
    data = None
    if arguments.id is None and hasattr(model, "id_column_"):
        with suppress(ValueError):  # this file need not have the fit's ids; any other fault comes up again
            data = read(arguments.file, columns=columns, **options | {"id": model.id_column_})
    data = data or read(arguments.file, columns=columns, **options)
    if isinstance(data.columns, range) and len(data.columns) < width:  # the last features are zero throughout
        return read(arguments.file, columns=range(data.columns.start, data.columns.start + width), **options)
    return data

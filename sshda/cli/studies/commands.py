"""`sshda compare`, `sshda report` and `sshda scale`."""

import os
import pkgutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import sshda
from sshda.cli.files import as_source, check_outputs, input_paths, read_domains
from sshda.cli.messages import inform, shows_progress
from sshda.datasets.task import Task
from sshda.io.dataset import Dataset
from sshda.methods import make_method
from sshda.study.checkpoint import Checkpoint


def compare(arguments: Namespace) -> None:
    options = {"methods": _models(arguments), "sweep": dict(arguments.sweep), "draw": arguments.draw.replace("-", " ")}
    _run_trials(arguments, sshda.compare, sshda.study.Comparison.FILES, options)


def report(arguments: Namespace) -> None:
    model = make_method(arguments.method, **dict(arguments.set))
    model._validate_params()
    _run_trials(arguments, sshda.transfer_report, sshda.study.TransferReport.FILES, {"method": model})


def scale(arguments: Namespace) -> None:
    if bool(arguments.source) != bool(arguments.target):
        raise ValueError("Give both --source and --target to sample your files, or neither for synthetic rows.")
    options = {
        "methods": _models(arguments),
        "task": _task(arguments) if arguments.target else None,
        "sweeps": dict(arguments.sweep) or "target_rows",
        "base": ({"threads": arguments.jobs} if arguments.jobs else {}) | dict(arguments.base),
        "seconds": arguments.seconds,
        "max_memory": arguments.max_memory,
    }
    _run(arguments, sshda.scaling_study, sshda.study.ScalingStudy.FILES, options)


def _run_trials(arguments: Namespace, study: Callable[..., Any], files: Iterable[str], options: dict[str, Any]) -> None:
    given = {name: getattr(arguments, name) for name in ("trials", "scoring", "source_rows", "test_rows")}
    options |= {name: value for name, value in given.items() if value is not None}
    _run(arguments, study, files, {"X": _task(arguments), "n_jobs": arguments.jobs, **options})


def _run(arguments: Namespace, study: Callable[..., Any], files: Iterable[str], options: dict[str, Any]) -> None:
    if arguments.out is not None:
        Path(arguments.out).mkdir(parents=True, exist_ok=True)
        outputs = [Path(arguments.out, name) for name in (*files, Checkpoint.FILE)]
        check_outputs(outputs, input_paths(arguments) if arguments.target else [])
    result = study(
        shots=arguments.shots,
        scale={"auto": "auto", "yes": True, "no": False}[arguments.scale],
        checkpoint=arguments.out,
        random_state=arguments.seed,
        verbose=shows_progress(arguments),
        **options,
    )
    print(result)
    if arguments.out is not None:
        inform(arguments, f"Wrote {result.write(arguments.out)}")
    if result.failures:
        raise RuntimeError(f"Some fits failed, and the tables leave them out. {result.failures[0]}")


def _task(arguments: Namespace) -> Task:
    target, sources = read_domains(arguments)
    about = f"Target {arguments.target}, with the source {' and '.join(arguments.source)}"
    paired = _pairing(arguments.paired, target, sources)
    source = as_source(sources, arguments.rename)
    return Task(target.table, target.y, source, paired, ids=target.ids, truth=target.truth, about=about)


def _pairing(choice: str, target: Dataset, sources: list[Dataset]) -> Any:
    if choice != "ids":
        return {"auto": "auto", "rows": True, "no": False}[choice]
    if len(sources) > 1 or target.ids is None or sources[0].ids is None:
        raise ValueError("--paired ids needs one source, and a column of ids in both files. Name it with --id.")
    return target.ids, sources[0].ids


def _models(arguments: Namespace) -> list[Any]:
    models = {name.rpartition(":")[2].lower(): _model(name) for name in arguments.methods}
    if len(models) < len(arguments.methods):
        raise ValueError("--methods holds two classes of the same name. Rename one.")
    for key, value in arguments.set:
        method, _, parameter = key.rpartition(".")
        chosen = [
            each for name, each in models.items() if method.lower() in ("", name) and parameter in each.get_params()
        ]
        if not chosen:
            raise ValueError(f"--set names {key!r}, which is no parameter of {', '.join(models)}.")
        for model in chosen:
            if hasattr(model.set_params(**{parameter: value}), "_parameter_constraints"):
                model._validate_params()
    return list(models.values())


def _model(name: str) -> Any:
    """One of ours, or what MODULE:NAME names: an estimator, or a class or function that makes one."""
    if ":" not in name:
        return make_method(name)
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = pkgutil.resolve_name(name)
    except (AttributeError, ImportError, ValueError) as error:
        raise ValueError(f"--methods names {name}, which could not be imported: {error}") from error
    model = found() if callable(found) else found
    if not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise ValueError(f"--methods names {name}, which is no scikit-learn estimator.")
    return model

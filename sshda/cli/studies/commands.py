"""`sshda compare` and `sshda report`."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sshda.cli.files import as_source, check_outputs, read_domains
from sshda.cli.messages import inform, shows_progress
from sshda.io.dataset import Dataset
from sshda.methods import make_method
from sshda.study import comparison, transfer


def compare(arguments: Namespace) -> None:
    models = {name: make_method(name) for name in arguments.methods}
    for key, value in arguments.set:
        method, _, parameter = key.rpartition(".")
        chosen = [
            each for name, each in models.items() if method.lower() in ("", name) and parameter in each.get_params()
        ]
        if not chosen:
            raise ValueError(f"--set names {key!r}, which is no parameter of {', '.join(models)}.")
        for model in chosen:
            model.set_params(**{parameter: value})._validate_params()
    options = {"methods": list(models.values()), "sweep": dict(arguments.sweep)}
    _run(arguments, comparison.compare, comparison.Comparison.FILES, options)


def report(arguments: Namespace) -> None:
    model = make_method(arguments.method, **dict(arguments.set))
    model._validate_params()
    _run(arguments, transfer.transfer_report, transfer.TransferReport.FILES, {"method": model})


def _run(arguments: Namespace, study: Callable[..., Any], files: Iterable[str], options: dict[str, Any]) -> None:
    target, sources = read_domains(arguments)
    if arguments.out is not None:
        Path(arguments.out).mkdir(parents=True, exist_ok=True)
        outputs = [Path(arguments.out, name) for name in (*files, "fits.jsonl")]
        check_outputs(outputs, [*arguments.source, arguments.target])
    result = study(
        target.X,
        target.y if target.truth is None else target.truth,
        source=as_source(sources),
        shots=arguments.shots,
        paired=_pairing(arguments, target, sources),
        source_rows=arguments.source_rows,
        test_rows=arguments.test_rows,
        checkpoint=arguments.out,
        n_jobs=arguments.jobs,
        random_state=arguments.seed,
        verbose=shows_progress(arguments),
        **({} if arguments.trials is None else {"trials": arguments.trials}),
        **options,
    )
    result.notes = [note.replace("set paired=False", "pass --paired no") for note in result.notes]
    print(result)
    if arguments.out is not None:
        inform(arguments, f"Wrote {result.write(arguments.out)}")
    if result.failures:
        raise RuntimeError(f"Some fits failed, and the tables leave them out. {result.failures[0]}")


def _pairing(arguments: Namespace, target: Dataset, sources: list[Dataset]) -> Any:
    has_ids = len(sources) == 1 and target.ids is not None and sources[0].ids is not None
    if arguments.paired == "ids" and not has_ids:
        raise ValueError("--paired ids needs one source, and a column of ids in both files. Name it with --id.")
    if arguments.paired == "ids" or (arguments.paired == "auto" and has_ids and _share_objects(target, sources[0])):
        inform(arguments, "Rows with the same id are taken for one object, and no split puts it in both domains.")
        return target.ids, sources[0].ids
    return {"auto": "auto", "rows": True, "no": False}[arguments.paired]


def _share_objects(target: Any, source: Any) -> bool:
    """Whether labelled rows of both files have the same id and always the same class."""
    classes = dict(zip(source.ids.tolist(), source.y.tolist(), strict=True))
    rows = zip(target.ids.tolist(), target.y.tolist(), strict=True)
    shared = [(label, classes[name]) for name, label in rows if name in classes and label not in (None, -1)]
    return len(set(shared)) > 1 and all(ours == theirs for ours, theirs in shared)

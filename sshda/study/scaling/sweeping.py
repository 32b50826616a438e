"""Time and peak memory against target rows, source rows, features, classes and threads."""

import os
import platform
from collections.abc import Iterable, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from sklearn.base import clone

from sshda.datasets.task import Task
from sshda.runtime.memory import available_memory, parse_size
from sshda.runtime.options import option
from sshda.runtime.progress import progress
from sshda.study.checkpoint import Checkpoint, digest, variant_digest
from sshda.study.curves import DONE, FAILED, SKIPPED, Point, exponent
from sshda.study.scaling.isolation import fit_apart
from sshda.study.scaling.result import ScalingStudy
from sshda.study.scaling.sizes import Sampled, Sizes, Synthetic
from sshda.study.splits import check_count
from sshda.study.variants import Variant, named_variants, parameter_path

CHECKPOINT = "points.jsonl"
_MEMORY_SHARE = 0.9  # of what is available, which leaves the system enough to go on


def scaling_study(
    methods: Any = ("autohda", "khda"),
    task: Task | None = None,
    *,
    sweeps: str | Iterable[str] | Mapping[str, Iterable[int]] = "target_rows",
    base: Mapping[str, int] | None = None,
    shots: int = 3,
    seconds: float = 60,
    max_memory: int | str | None = None,
    scale: Any = "auto",
    checkpoint: str | os.PathLike[str] | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> ScalingStudy:
    """Measure how methods' time and peak memory grow, one size at a time.

    Each fit runs alone in a fresh process, whose start takes a second or two that are not counted. One that passes a
    limit, dies or raises an exception is recorded as such, and ends its curve. A curve also ends where its next fit
    would probably take longer than `seconds`.

    Parameters
    ----------
    methods : list or dict, default=("autohda", "khda")
        As in `sshda.compare`. Your own classes may be defined in a script or a notebook.
    task : Task, optional
        Data to draw samples from. By default, synthetic rows.
    sweeps : str, list of str or dict, default="target_rows"
        The sizes to vary, from "target_rows", "source_rows", "features", "classes" and "threads". A dict gives the
        values of each.
    base : dict, optional
        The sizes that a sweep leaves alone. By default all cores, and the whole `task`, or 4,000 target rows, 1,000
        source rows, 128 features and 10 classes.
    shots : int, default=3
        Labelled rows per class.
    seconds : float, default=60
        The most that one fit may take.
    max_memory : int or str, optional
        The most that a fit's process may hold, in bytes or as in "4GiB". By default, 90 % of what is available.
    checkpoint : path, optional
        A folder in which each result is kept. A later call on the same machine reuses those whose data, parameters and
        code are the same.
    scale, random_state, verbose
        As in `sshda.compare`.

    Returns
    -------
    ScalingStudy

    Examples
    --------
    >>> study = scaling_study("nn1", sweeps={"target_rows": [100]})
    >>> study.points["target_rows"]["NN1"][100].status
    'done'
    """
    variants = named_variants(methods)
    check_count(shots, "shots")
    check_count(random_state, "random_state", least=0)
    if not isinstance(seconds, Real) or not float(seconds) > 0:
        raise ValueError(f"{option('seconds')} must be a positive number, not {seconds!r}.")
    if task is not None and not isinstance(task, Task):
        raise TypeError(f"task must be sshda.study.Task(X, y, source) or None, not {type(task).__name__}.")
    tasks = Synthetic(shots, random_state) if task is None else Sampled(task, scale, shots, random_state)
    tasks.base |= {_size(name, tasks): check_count(value, name) for name, value in (base or {}).items()}
    values = _values(sweeps, tasks)

    points: dict[str, dict[str, dict[int, Point]]] = {sweep: {name: {} for name in variants} for sweep in values}
    steps = [(sweep, name, value) for sweep in values for name in variants for value in values[sweep]]
    with nullcontext() if checkpoint is None else closing(Checkpoint(checkpoint, CHECKPOINT)) as saved:
        identity = digest(tasks.identity(), _machine()) if saved else ""
        keys = {
            name: (key := saved and variant_digest(name, each)) and digest(identity, key)
            for name, each in variants.items()
        }
        meter = _Meter(tasks, seconds, None if max_memory is None else parse_size(max_memory), saved)
        for sweep, name, value in progress(steps, verbose, "fits"):
            curve, sizes = points[sweep][name], tasks.base | {sweep: value}
            reason = "" if sweep == "threads" else _why_not(curve, value, seconds)
            curve[value] = meter.point(variants[name], keys[name], sizes, reason)
    return ScalingStudy(points, tasks.base, [tasks.description, f"Measured on {' '.join(_machine()[1:])}."])


@dataclass(frozen=True)
class _Meter:
    tasks: Synthetic
    seconds: float
    memory: int | None
    saved: Checkpoint | None

    def point(self, variant: Variant, key: str | None, sizes: Sizes, reason_to_skip: str) -> Point:
        """A fit that ended holds whatever the limits. One that did not is tried again under other limits."""
        of_done, of_others = digest(key, sizes), digest(key, sizes, self.seconds, self.memory)
        if self.saved and key and (found := self.saved.get(of_done) or self.saved.get(of_others)):
            return Point(*found)
        if reason_to_skip:
            return Point(SKIPPED, message=reason_to_skip)
        if path := parameter_path(variant.estimator, "n_jobs"):
            variant = replace(variant, estimator=clone(variant.estimator).set_params(**{path: sizes["threads"]}))
        memory = self.memory or _MEMORY_SHARE * available_memory()
        point = fit_apart(variant, self.tasks.recipe(sizes, variant), sizes["threads"], self.seconds, memory)[0]
        if self.saved and key and point.status != FAILED:
            self.saved.add(of_done if point.status == DONE else of_others, *point)
        return point


def _why_not(curve: dict[int, Point], value: int, seconds: float) -> str:
    """Why a curve should not go on to `value`, if it should not. An exception may be peculiar to a small size."""
    if any(point.status not in (DONE, FAILED) for point in curve.values()):
        return "A smaller fit did not end."
    if len(done := [size for size, point in curve.items() if point.status == DONE]) > 1:
        expected = curve[done[-1]].seconds * (value / done[-1]) ** max(0, exponent(curve, "seconds"))
        if expected > seconds:
            return f"It would take about {expected:,.0f} s."
    return ""


def _values(sweeps: Any, tasks: Synthetic) -> dict[str, list[int]]:
    """The ascending values of each size that is swept, all of which can be made."""
    chosen = sweeps if isinstance(sweeps, Mapping) else dict.fromkeys([sweeps] if isinstance(sweeps, str) else sweeps)
    values = {}
    for name, given in chosen.items():
        given = tasks.usual_values(_size(name, tasks)) if given is None else given
        if not isinstance(given, Iterable) or not (given := sorted({check_count(each, name) for each in given})):
            raise ValueError(f"The sweep of {name} must be a list of values to try.")
        values[_size(name, tasks)] = given
    if not values:
        raise ValueError("sweeps is empty: name at least one size.")
    for sizes in (tasks.base | {name: value} for name in values for value in values[name]):
        for name, most in tasks.most.items():
            if sizes[name] > most:
                raise ValueError(f"The task has {most:,} {name} to sample, so {sizes[name]:,} are too many.")
        if sizes["classes"] < 2 or sizes["target_rows"] <= tasks.shots * sizes["classes"]:
            raise ValueError(
                f"{sizes['target_rows']:,} target rows in {sizes['classes']} classes will not do: a fit needs two "
                f"classes, and rows beyond the {tasks.shots} that are labelled in each."
            )
    return values


def _size(name: str, tasks: Synthetic) -> str:
    if name not in tasks.base:
        raise ValueError(f"No size is named {name!r}. Choose from {', '.join(tasks.base)}.")
    return name


def _machine() -> list[str]:
    return [platform.node(), f"{os.cpu_count()} cores of", platform.machine(), "under", platform.system()]

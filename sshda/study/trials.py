"""Running every variant on every split, through joblib."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from sshda.labels import Codes
from sshda.runtime.progress import progress
from sshda.study.checkpoint import Checkpoint, digest, pool_digest, split_digest, variant_digest
from sshda.study.intervals import Estimate, estimate
from sshda.study.splits import Pool, Sample, Split
from sshda.study.variants import Variant


class Fit(NamedTuple):
    """Which test rows one fit labelled correctly, or why it failed."""

    correct: NDArray[np.bool_] | None
    seconds: float
    error: str = ""


@dataclass
class Trials:
    """The splits of one task at one number of labels, and each variant's fit on each."""

    splits: list[Split]
    fits: dict[str, dict[int, Fit]] = field(default_factory=dict)

    def accuracy(self, names: Sequence[str], minus: Sequence[str] = ()) -> Estimate:
        """The mean accuracy of some variants, less that of others, on the trials in which none of them failed."""
        values, splits = [], []
        for trial, split in enumerate(self.splits):
            ours, theirs = ([self.fits[name][trial].correct for name in group] for group in (names, minus))
            if names and all(each is not None for each in ours + theirs):
                values.append(_share(ours) - _share(theirs))
                splits.append(split)
        return estimate(values, splits)

    def seconds(self, name: str) -> float:
        times = [fit.seconds for fit in self.fits[name].values() if not fit.error]
        return float(np.mean(times)) if times else np.nan

    def records(self) -> Iterator[tuple[str, int, Any, Any, str]]:
        """The name, trial, accuracy, seconds and error of each fit."""
        for name, fits in self.fits.items():
            for trial, (correct, seconds, error) in sorted(fits.items()):
                accuracy = "" if correct is None else 100 * np.count_nonzero(correct) / len(correct)
                yield name, trial, accuracy, "" if error else seconds, error


RECORD_FIELDS = ("method", "trial", "accuracy", "seconds", "error")


@dataclass(frozen=True)
class Runner:
    checkpoint: str | os.PathLike[str] | None
    n_jobs: int | None
    verbose: bool

    def run(self, work: Sequence[tuple[Pool, Trials]], variants: dict[str, Variant]) -> None:
        """Add the fits of `variants` to each `Trials`, and save each as soon as it ends."""
        with nullcontext() if self.checkpoint is None else closing(Checkpoint(self.checkpoint)) as saved:
            pools = [pool for pool, _ in work]
            jobs = sorted(_missing(work, variants, saved), key=lambda job: (job.trial, pools.index(job.pool)))
            parallel = Parallel(self.n_jobs, return_as="generator_unordered", batch_size=1)
            with closing(parallel(_calls(jobs, variants))) as results:
                for index, predicted, seconds, error in progress(results, self.verbose, "fits", len(jobs)):
                    job = jobs[index]
                    job.record(predicted, seconds, error)
                    if saved and job.key and not error:
                        saved.add(job.key, predicted, seconds)


def failure_messages(cells: Sequence[Trials]) -> list[str]:
    """A line for each distinct failure. `RuntimeError` if nothing else happened."""
    fits = [(name, fit.error) for cell in cells for name, each in cell.fits.items() for fit in each.values()]
    totals, failures = Counter(name for name, _ in fits), Counter(each for each in fits if each[1])
    messages = [f"{name} failed in {n} of {totals[name]} fits. {error}" for (name, error), n in failures.items()]
    if fits and failures.total() == len(fits):
        raise RuntimeError(f"Every fit failed. {messages[0]}")
    return messages


class _Job(NamedTuple):
    pool: Pool
    trials: Trials
    trial: int
    name: str
    key: str | None

    def record(self, predicted: Codes, seconds: float, error: str = "") -> None:
        correct = None if error else predicted == self.pool.target.y[self.trials.splits[self.trial].test]
        self.trials.fits[self.name][self.trial] = Fit(correct, seconds, error)


def _missing(
    work: Sequence[tuple[Pool, Trials]], variants: dict[str, Variant], saved: Checkpoint | None
) -> Iterator[_Job]:
    """The fits still to be made. Those in the checkpoint are recorded on the way."""
    variant_keys = {name: variant_digest(name, each) if saved else None for name, each in variants.items()}
    pool_keys = {pool: pool_digest(pool) for pool in {pool for pool, _ in work} if saved}
    for pool, trials in work:
        trials.fits.update({name: {} for name in variants})
        for trial, split in enumerate(trials.splits):
            split_key = saved and split_digest(pool_keys[pool], split)
            for name, variant_key in variant_keys.items():
                job = _Job(pool, trials, trial, name, variant_key and digest(split_key, variant_key))
                if saved and job.key and (found := saved.get(job.key)):
                    job.record(*found)
                else:
                    yield job


def _calls(jobs: list[_Job], variants: dict[str, Variant]) -> Iterator[Any]:
    """Rows are gathered only when their turn comes, and once for the fits of a trial that share them."""
    split = None
    gathered: dict[int, Any] = {}
    for index, job in enumerate(jobs):
        if job.trials.splits[job.trial] is not split:
            split = job.trials.splits[job.trial]
            gathered = gathered if index and job.pool is jobs[index - 1].pool else {}
            sample = job.pool.sample(split, gathered)
        yield delayed(_attempt)(index, variants[job.name], sample)


def _attempt(index: int, variant: Variant, sample: Sample) -> tuple[int, Codes | None, float, str]:
    try:
        return index, *variant.label_test_rows(sample), ""
    except Exception as error:
        return index, None, np.nan, f"{type(error).__name__}: {' '.join(str(error).split())}"


def _share(correct: list[Any]) -> Any:
    return sum(correct) / max(1, len(correct))

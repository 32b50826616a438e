"""Running every variant on every split, through joblib, and scoring what they answered."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from sshda.domain import Floats
from sshda.runtime.progress import progress
from sshda.study.checkpoint import Checkpoint, digest, pool_digest, split_digest, variant_digest
from sshda.study.intervals import Estimate, estimate
from sshda.study.pool import Pool, Sample, Split
from sshda.study.scores import GROUPS, Answers, Score, Scorer
from sshda.study.variants import Fit, Share, Variant


class Trials:
    """The splits of one task at one number of labels, each variant's fit on each, and the scores of those fits."""

    def __init__(self, pool: Pool, splits: list[Split], scores: dict[str, Score]) -> None:
        self.y, self.classes = pool.target.y, pool.classes[: pool.n_classes]
        self.splits, self.scores = splits, scores
        self.fits: dict[str, dict[int, Fit]] = {}
        self.unscored: dict[tuple[str, str, int], str] = {}
        """Why a scorer failed, by its name, the variant's and the trial."""
        self._scored: dict[tuple[str, str, int], Floats] = {}

    def add(self, name: str, trial: int, fit: Fit) -> None:
        self.fits.setdefault(name, {})[trial] = fit
        test = self.splits[trial].test
        for scoring, score in self.scores.items():
            if fit.answers and isinstance(score, Scorer):
                try:
                    self._scored[scoring, name, trial] = score.values(fit.answers, self.y[test], test)
                except (ValueError, AttributeError) as error:
                    self.unscored[scoring, name, trial] = f"{scoring} could not be computed. {describe(error)}"

    def adopt(self, other: "Trials") -> None:
        """Take over fits that were tested on the same rows."""
        self.fits |= other.fits
        self.unscored |= other.unscored
        self._scored |= other._scored

    def score(self, scoring: str, names: Sequence[str], minus: Sequence[str] = ()) -> Estimate:
        """The mean score of some variants, less that of others, on the trials in which none of them failed."""
        score, values, splits = self.scores[scoring], [], []
        for trial, split in enumerate(self.splits):
            ours, theirs = ([self._values(scoring, name, trial) for name in group] for group in (names, minus))
            if names and all(each is not None for each in ours + theirs):
                values.append(_mean(ours) - _mean(theirs))
                splits.append(split)
        miss = score.miss(self.y[self.splits[0].test])
        groups = GROUPS if isinstance(score, Scorer) else np.inf
        return estimate(values, splits, score.unit, miss, groups)

    def recall(self, code: int, names: Sequence[str]) -> Estimate:
        """The percentage of one class's test rows that some variants label correctly, in the mean."""
        values, splits = [], []
        for trial, split in enumerate(self.splits):
            answers, is_member = [self.fits[name][trial].answers for name in names], self.y[split.test] == code
            if is_member.any() and all(answers):
                values.append(_mean([each.predicted[is_member] == code for each in answers if each]))
                splits.append(split._replace(labeled=split.labeled[:0], test=split.test[is_member]))
        return estimate(values, splits)

    def never_predicted(self, name: str) -> Any:
        """The classes that were tested, and that a variant gave to no test row in any trial."""
        missed = np.zeros(len(self.classes), bool)
        answered = [(fit.answers, self.splits[trial]) for trial, fit in self.fits[name].items() if fit.answers]
        for _, split in answered:
            missed[self.y[split.test]] = True
        for answers, _ in answered:
            missed &= ~np.isin(np.arange(len(missed)), answers.predicted)
        return self.classes[missed]

    def seconds(self, name: str) -> float:
        times = [fit.seconds for fit in self.fits[name].values() if not fit.error]
        return float(np.mean(times)) if times else np.nan

    def records(self, scorings: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """The name, trial, scores, seconds and error of each fit."""
        for name, fits in self.fits.items():
            for trial, fit in sorted(fits.items()):
                values = [(self.scores[each], self._values(each, name, trial)) for each in scorings]
                means = (np.nan if rows is None else score.unit * float(rows.mean()) for score, rows in values)
                yield name, trial, *means, fit.seconds, fit.error

    def _values(self, scoring: str, name: str, trial: int) -> Floats | None:
        score, answers, test = self.scores[scoring], self.fits[name][trial].answers, self.splits[trial].test
        if answers is None or isinstance(score, Scorer):
            return self._scored.get((scoring, name, trial))
        return score.values(answers, self.y[test], test)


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
                for index, fit in progress(results, self.verbose, "fits", len(jobs)):
                    job = jobs[index]
                    if saved and job.key and fit.answers:
                        saved.add(job.key, fit.seconds, fit.links, *fit.answers)
                    job.trials.add(job.name, job.trial, fit)


def failure_messages(cells: Sequence[Trials]) -> list[str]:
    """A line for each distinct failure. `RuntimeError` if nothing else happened."""
    fits = [(name, fit.error) for cell in cells for name, each in cell.fits.items() for fit in each.values()]
    totals, failures = Counter(name for name, _ in fits), Counter(each for each in fits if each[1])
    is_hopeless = fits and failures.total() == len(fits)
    failures.update((name, error) for cell in cells for (_, name, _), error in cell.unscored.items())
    messages = [f"{name} failed in {n} of {totals[name]} fits. {error}" for (name, error), n in failures.items()]
    if is_hopeless:
        raise RuntimeError(f"Every fit failed. {messages[0]}")
    return messages


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


class _Job(NamedTuple):
    pool: Pool
    trials: Trials
    trial: int
    name: str
    n_confident: int
    key: str | None


def _missing(
    work: Sequence[tuple[Pool, Trials]], variants: dict[str, Variant], saved: Checkpoint | None
) -> Iterator[_Job]:
    """The fits still to be made. Those in the checkpoint are recorded on the way."""
    variant_keys = {name: variant_digest(name, each) if saved else None for name, each in variants.items()}
    pool_keys = {pool: pool_digest(pool) for pool in {pool for pool, _ in work} if saved}
    for pool, trials in work:
        trials.fits.update({name: {} for name in variants})
        n_confident = pool.n_classes * any(score.needs_confidence for score in trials.scores.values())
        for trial, split in enumerate(trials.splits):
            split_key = saved and split_digest(pool_keys[pool], split)
            for name, variant_key in variant_keys.items():
                key = variant_key and digest(split_key, variant_key, n_confident)
                if saved and key and (found := saved.get(key)):
                    seconds, links, predicted, confidence, kind = found
                    answers = Answers(np.array(predicted), confidence and np.array(confidence), kind)
                    trials.add(name, trial, Fit(answers, seconds, links))
                else:
                    yield _Job(pool, trials, trial, name, n_confident, key)


def _calls(jobs: list[_Job], variants: dict[str, Variant]) -> Iterator[Any]:
    """Rows are gathered only when their turn comes, and once for the fits of a trial that share them."""
    split = None
    gathered: dict[Any, Any] = {}
    for index, job in enumerate(jobs):
        if job.trials.splits[job.trial] is not split:
            split, samples = job.trials.splits[job.trial], {}
            gathered = gathered if index and job.pool is jobs[index - 1].pool else {}
        variant = variants[job.name]
        if (wanted := (variant.form, variant.share is Share.LINKS)) not in samples:
            samples[wanted] = job.pool.sample(job.trials.splits[job.trial], *wanted, gathered)
        yield delayed(_attempt)(index, variant, samples[wanted], job.n_confident)


def _attempt(index: int, variant: Variant, sample: Sample, n_confident: int) -> tuple[int, Fit]:
    try:
        return index, variant.prepare(sample, n_confident)()
    except Exception as error:
        return index, Fit(None, error=describe(error))


def _mean(values: list[Any]) -> Any:
    return sum(values) / max(1, len(values))

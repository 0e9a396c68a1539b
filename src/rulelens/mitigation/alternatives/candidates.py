"""Fit the original and the candidates, and score each on the choosing rows."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from rulelens.errors import InputError, describe
from rulelens.mitigation.alternatives import fitting
from rulelens.mitigation.alternatives.measures import impact_ratios
from rulelens.mitigation.alternatives.models import Model, Rescored, View, likeliest
from rulelens.mitigation.alternatives.people import People
from rulelens.mitigation.alternatives.result import ORIGINAL

METHODS = ("drop", "reweigh", "cutoff", "steer", "rules")

_MOST_DROPPED = 3  # features; each count costs a fit
_CUTOFFS = (0.3, 0.4, 0.6, 0.7)
_FINER_CUTOFFS = (0.1, 0.15, 0.2, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.8, 0.85, 0.9)  # shown only if they stand out
_STRENGTH = 1.5  # of the one steered fit: past the point at which labels change sides, so that it overshoots
_MIXES = np.arange(1, 51) / 40  # from next to the plain model to a little past the steered one
_MIXED_CUTOFFS = (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65)  # Of equals the first is kept, so the usual one leads.
_STRENGTHS_WITHOUT_SCORES = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5)
# The rules aim at the first of these that the model does not reach. Any nearer to 1, they would be fitted to noise.
_RULE_FLOORS = (0.8, 0.9, 0.95)
_QUOTATION = r"""\s*['"[].*"""  # Libraries like to quote people's values in their errors.
_ON_PURPOSE = "It leans on proxies for the attribute on purpose."

# From a label and a number of steps, to a context whose value counts one step.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model, and a function that gives its decisions about the held-out rows, as positions in the classes.

    One of a `graded` series is worth showing only if it is the best at some impact ratio.
    """

    name: str
    method: str
    description: str
    model: Model
    decisions: Callable[[], np.ndarray]
    graded: bool = False


@dataclass(frozen=True, eq=False)
class _Fitted:
    """A model with its answers about the held-out rows. One that others are made from keeps its `encoded` rows."""

    model: Any
    decisions: np.ndarray
    scores: np.ndarray | None = None
    encoded: fitting.Encoded | None = None


@dataclass(frozen=True, eq=False)
class _Job:
    name: str
    method: str
    description: str
    fit: Callable[[], _Fitted]


@dataclass(eq=False)
class Workshop:
    """Makes the candidates. They learn from `training`, and are steered by the first `choosing` rows of `held_out`."""

    estimator: Any
    view: View
    hidden: Sequence[str]
    training: People
    held_out: People
    choosing: int
    methods: Collection[str]
    seed: int
    n_jobs: int
    progress: Progress
    notes: list[str] = field(default_factory=list)

    def candidates(self) -> list[Candidate]:
        """The original, and then its alternatives, the plainer first."""
        view = self.view.hiding(self.hidden, self.training.X)
        if not view.read:
            raise InputError(f"no feature is left once {', '.join(self.hidden)} is hidden")
        description = "The estimator as given, fitted on the fitting rows."
        jobs = [self._refit(ORIGINAL, ORIGINAL, description, self.view, is_plain=not view.constants)]
        if view.constants:
            names = ", ".join(view.constants)
            jobs.append(self._refit(f"without {names}", "blind", f"Refitted without {names}.", view, is_plain=True))
        first = self._run("Refitting", jobs, required=True)
        *_, plain = first.values()

        fitted = first | self._run("Fitting alternatives", list(self._jobs(plain)), required=False)
        steered = [job for job in fitted if job.method == "steer" and plain.scores is not None]
        found = [
            Candidate(job.name, job.method, job.description, own.model, own.decisions.copy)
            for job, own in fitted.items()
            if job not in steered
        ]
        if plain.scores is None and "cutoff" in self.methods:
            self.notes.append("The estimator gives no scores, so no other cut-off was tried.")
        elif "cutoff" in self.methods:
            found += self._cutoffs(plain)
        for job in steered:
            found += self._mixes(plain, fitted[job])
        return found

    def _jobs(self, plain: _Fitted) -> Iterator[_Job]:
        """The fits that follow from where the model without the attribute has its gap."""
        assert plain.encoded is not None
        view = plain.model.view
        people = self.held_out.take(np.arange(self.choosing))
        selected = people.is_favourable[plain.decisions[: self.choosing]]
        ratios = np.nan_to_num(impact_ratios(people, selected))
        worst = int(ratios.argmin())

        if "drop" in self.methods:
            with _one_thread():
                drivers = fitting.drivers(plain.model, people, people.groupings[worst], selected, self.seed)
            for count in range(1, min(len(drivers), _MOST_DROPPED, len(view.read) - 1) + 1):
                names = ", ".join(drivers[:count])
                description = f"Refitted without the attribute, and without what drives its gap most: {names}."
                narrower = view.hiding(drivers[:count], self.training.X)
                yield self._refit(f"without {names}", "drop", description, narrower)
        if "reweigh" in self.methods:
            description = "Refitted without the attribute, on rows weighted so that every group has the same labels."
            fit = partial(_relearnt, plain.encoded, fitting.reweighed(self.training), self.seed)
            yield _Job("reweighed", "reweigh", description, fit)
        if "rules" in self.methods:
            floor = next((floor for floor in _RULE_FLOORS if floor > ratios[worst]), _RULE_FLOORS[-1])
            description = (
                f"A short list of rules in the model's place, which aims at an impact ratio of {floor}. "
                "It may test proxies for the attribute to get there."
            )
            fit = partial(_ruled, view, self.training, self.held_out, worst, floor, self.seed)
            yield _Job("fair rules", "rules", description, fit)
        if "steer" in self.methods:
            shortfalls = fitting.shortfalls(people, selected)
            description = f"Refitted with weights that favour the groups that were selected less. {_ON_PURPOSE}"
            for strength in _STRENGTHS_WITHOUT_SCORES if plain.scores is None else (_STRENGTH,):
                training = fitting.pushed(self.training, shortfalls, strength)
                fit = partial(_relearnt, plain.encoded, training, self.seed, with_scores=True)
                yield _Job(f"steered {strength / _STRENGTH:.0%}", "steer", description, fit)

    def _refit(self, name: str, method: str, description: str, view: View, is_plain: bool = False) -> _Job:
        fit = partial(_refitted, self.estimator, view, self.training, self.held_out, self.seed, is_plain)
        return _Job(name, method, description, fit)

    def _run(self, label: str, jobs: list[_Job], required: bool) -> dict[_Job, _Fitted]:
        """A job that fails is noted and left out, unless it is `required`."""
        parallel = Parallel(self.n_jobs, return_as="generator", max_nbytes=None)
        results = []
        with self.progress(label, len(jobs)) as advance:
            for result in parallel(delayed(_attempt)(job) for job in jobs):
                results.append(result)
                advance()
        fitted = {}
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, _Fitted):
                fitted[job] = result
            elif not required:
                self.notes.append(f"The alternative “{job.name}” could not be fitted: {result}")
            elif job.method == ORIGINAL:
                raise InputError(
                    f"the estimator could not be fitted on half of the rows and asked about the rest ({result}); "
                    "if it takes only some of the columns, list them in features="
                )
            else:
                raise InputError(f"the estimator could not be fitted with the attribute held constant: {result}")
        return fitted

    def _cutoffs(self, plain: _Fitted) -> Iterator[Candidate]:
        decide = self._rescorer(plain, plain)
        for cutoff in _CUTOFFS + _FINER_CUTOFFS:
            model = Rescored(plain.model.view, self.training.classes, self.training.is_favourable, cutoff, plain.model)
            description = f"Refitted without the attribute, and selects everyone whose score is over {cutoff}."
            graded = cutoff in _FINER_CUTOFFS
            yield Candidate(f"cut-off {cutoff}", "cutoff", description, model, partial(decide, model), graded)

    def _mixes(self, plain: _Fitted, pushed: _Fitted) -> Iterator[Candidate]:
        """Every grade of steering from two fits, since mixing their scores is much like fitting in between."""
        decide = self._rescorer(plain, pushed)
        shared = plain.model.view, self.training.classes, self.training.is_favourable
        for cutoff, mix in product(_MIXED_CUTOFFS, _MIXES.tolist()):
            model = Rescored(*shared, cutoff, plain.model, pushed.model, mix)
            share = f"{100 * mix:g}%"
            description = (
                f"Without the attribute, the score is moved {share} of the way to that of a copy that favours the "
                f"groups that were selected less, and everyone over {cutoff} is selected. {_ON_PURPOSE}"
            )
            name = f"steered {share}, cut-off {cutoff}"
            yield Candidate(name, "steer", description, model, partial(decide, model), graded=True)

    def _rescorer(self, plain: _Fitted, pushed: _Fitted) -> Callable[[Rescored], np.ndarray]:
        """Decides as a rescored model would, from the scores at hand."""
        assert plain.scores is not None and pushed.scores is not None
        is_favourable = self.training.is_favourable
        refused, selected = likeliest(plain.scores, is_favourable)
        scores = plain.scores @ is_favourable, pushed.scores @ is_favourable
        return lambda model: np.where(model.selects(*scores), selected, refused)


def _refitted(estimator: Any, view: View, training: People, held_out: People, seed: int, is_plain: bool) -> _Fitted:
    """The whole estimator, fitted anew. The plain fit is the one that other candidates are made from."""
    encoded = fitting.encode(estimator, view, training, held_out, seed)
    fitted = _relearnt(encoded, training, seed, with_scores=is_plain)
    return replace(fitted, encoded=encoded) if is_plain else fitted


def _relearnt(encoded: fitting.Encoded, training: People, seed: int, with_scores: bool = False) -> _Fitted:
    model = fitting.refit(encoded, training, seed)
    scores = model.scores(encoded.held_out) if with_scores and model.has_scores else None
    return _Fitted(model, model.decisions(encoded.held_out), scores)


def _ruled(view: View, training: People, held_out: People, attribute: int, floor: float, seed: int) -> _Fitted:
    model = fitting.fair_rules(view, training, attribute, floor, seed)
    return _Fitted(model, model.decide(held_out.X))


def _attempt(job: _Job) -> _Fitted | str:
    """The fitted model with its answers, or why there is none."""
    try:
        with _one_thread():
            return job.fit()
    except Exception as error:  # The estimator is the user's, and may raise anything.
        return re.sub(_QUOTATION, " …", describe(error))


def _one_thread() -> AbstractContextManager:
    """Sums depend on the number of threads, so that must not depend on the number of workers."""
    return ThreadpoolController().limit(limits=1)

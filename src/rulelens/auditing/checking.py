"""What a check is, and what it is given."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from rulelens.auditing.intake.baseline import Baseline
from rulelens.auditing.population import Population
from rulelens.auditing.predictions import Predictions
from rulelens.auditing.result import Result
from rulelens.auditing.wording import is_bare, quoted
from rulelens.errors import InputError
from rulelens.tables.columns import Value
from rulelens.tables.groups import Grouping, group_name

LAST = 100  # the position of a check that states none


@dataclass(frozen=True, eq=False)
class Attribute:
    """A protected column, or an intersection of several, and the group that the others are compared with.

    Parameters
    ----------
    grouping : Grouping
        Its `codes` give each row's group as a position in its `labels`, or -1 where the group is unknown.
    reference : int
        The code of the reference group.
    columns : tuple of str
        The attribute's own columns, and those that encode it.
    withheld : frozenset of int
        The codes of the groups whose outcomes must not be written down.
    named : bool
        Whether the user named the reference. If not, it is the group that is selected most often.

    Examples
    --------
    >>> import pandas as pd
    >>> sex = Attribute(Grouping.of(pd.Series(["F", "M", "M"], name="sex")), reference=1)
    >>> sex.name, sex.reference_name
    ('sex', 'M')
    >>> list(sex.others())
    [('F', array([ True, False, False]))]
    """

    grouping: Grouping
    reference: int
    columns: tuple[str, ...] = ()
    withheld: frozenset[int] = frozenset()
    named: bool = True

    @property
    def name(self) -> str:
        """Such as "sex" or "sex × race"."""
        return self.grouping.name

    @property
    def reference_name(self) -> str:
        """The name of the reference group."""
        return group_name(self.grouping.labels[self.reference])

    def called(self, code: int) -> str:
        """A group as the summary names it. A bare yes or 1 needs its column, as in “married = yes”.

        Parameters
        ----------
        code : int

        Returns
        -------
        str
        """
        named = zip(self.grouping.columns, self.grouping.labels[code], strict=True)
        return quoted(group_name([f"{column} = {value}" if is_bare(value) else value for column, value in named]))

    @property
    def reference_members(self) -> np.ndarray:
        """Whether each person is in the reference group."""
        return self.grouping.codes == self.reference

    @property
    def comparisons(self) -> int:
        """How many tests to allow for. A reference that was picked as the best could have been any group."""
        groups = int(np.count_nonzero(self.grouping.sizes))
        return max(groups - 1 if self.named else math.comb(groups, 2), 1)

    @property
    def is_intersection(self) -> bool:
        """Whether it is made of several protected columns."""
        return len(self.grouping.columns) > 1

    @property
    def compared(self) -> dict[int, tuple[Value, ...]]:
        """The label of each group but the reference that has members, by its code."""
        codes = np.flatnonzero(self.grouping.sizes).tolist()
        return {code: self.grouping.labels[code] for code in codes if code != self.reference}

    def others(self) -> Iterator[tuple[str, np.ndarray]]:
        """The groups to compare with the reference: all the others that have members.

        Yields
        ------
        name : str
        members : array of bool
            Whether each person is in the group.
        """
        for code, label in self.compared.items():
            yield group_name(label), self.grouping.codes == code


@dataclass(frozen=True, eq=False)
class Context:
    """What a check is asked to examine, and how strictly.

    Parameters
    ----------
    attributes : tuple of Attribute
        All that the audit covers.
    index : int or None
        The position among them of the one to examine. It is None for a check that runs once for everyone.
    alpha : float
        This check's share of the audit's 5% chance of a false flag. Divide it among the tests that you make.
    seed : int
    queries : int
        About the most rows that the black box should be asked about.
    results, memo
        What `result_of` and `once` draw on.
    total_withheld : bool
        Whether figures for everyone together must leave out the withheld groups, which they would give away.
    baseline : Baseline, optional
        An earlier audit to compare with.

    Examples
    --------
    >>> @check("Shares")
    ... def alpha_for_each_group(population, predictions, context):
    ...     return Result(figures=context.alpha / context.attribute.comparisons)
    >>> alpha_for_each_group.name
    'alpha_for_each_group'
    """

    attributes: tuple[Attribute, ...]
    index: int | None
    alpha: float
    seed: int
    queries: int
    results: Callable[[str, int | None], Result]
    memo: dict[tuple, Any]
    total_withheld: bool
    baseline: Baseline | None = None

    @property
    def attribute(self) -> Attribute:
        """The attribute to examine."""
        if self.index is None:
            raise AttributeError("a check declared with per_attribute=False has no attribute to examine")
        return self.attributes[self.index]

    @cached_property
    def rng(self) -> np.random.Generator:
        """Random numbers that depend only on the seed and the attribute, and not on what other checks draw."""
        return np.random.default_rng(self.seed if self.index is None else [self.seed, self.index])

    def result_of(self, name: str) -> Result:
        """The result of another check, on the same attribute.

        Parameters
        ----------
        name : str

        Returns
        -------
        Result
        """
        return self.results(name, self.index)

    def on(self, index: int | None) -> Context:
        """The same context for another attribute.

        Parameters
        ----------
        index : int or None

        Returns
        -------
        Context
        """
        return replace(self, index=index)

    def once[Work](self, key: Hashable, work: Callable[[], Work]) -> Work:
        """Costly work that several checks need, done only once for the attribute.

        Parameters
        ----------
        key : hashable
            The name of the work.
        work : callable
            It must read neither the rules nor `rng`, since any check may be the first to ask.

        Returns
        -------
        object
            What `work` returned.
        """
        if (key, self.index) not in self.memo:
            self.memo[key, self.index] = work()
        return self.memo[key, self.index]


CheckFunction = Callable[[Population, Predictions, Context], Result]
InSweeps = bool | Literal["on request"]
CanFlag = bool | Callable[[Population, Predictions, Attribute | None], bool]


@dataclass(frozen=True, eq=False)
class Check:
    """A function and how to run it; see `check`."""

    run: CheckFunction
    name: str
    section: str
    question: str
    topic: str
    position: int
    per_attribute: bool
    can_flag: CanFlag
    share: float
    reads_rules: bool
    in_sweeps: InSweeps
    inline: bool

    def __call__(self, population: Population, predictions: Predictions, context: Context) -> Result:
        return self.run(population, predictions, context)


def check(
    section: str,
    *,
    question: str = "",
    topic: str = "",
    position: int = LAST,
    per_attribute: bool = True,
    can_flag: CanFlag = True,
    share: float = 1,
    reads_rules: bool = True,
    in_sweeps: InSweeps = False,
    inline: bool = False,
) -> Callable[[CheckFunction], Check]:
    """Make a check of a function of the population, the predictions and a context, which returns a `Result`.

    The function's name is the check's. It is its key in report.json, and its attribute in Python.

    Parameters
    ----------
    section : str
        The heading on the page under which its findings and tables go.
    question : str
        What it asks, in a few plain words. The page has this beside the heading.
    topic : str
        The topic of its findings, if that is not its name.
    position : int
        Checks run, and are shown, in this order.
    per_attribute : bool
        Whether it runs for each attribute, or once for everyone.
    can_flag : bool or callable
        Whether it takes a share of the audit's chance of a false flag. A function is asked for each attribute,
        with the population, the predictions and the attribute.
    share : float
        The size of that share, where the four-fifths rule has 1.
    reads_rules : bool
        If False, a sweep runs it once for all the extractors that share a black box.
    in_sweeps : bool or "on request"
        Whether every sweep runs a built-in check and records its metrics, or only one that names it in
        `extra_checks`. Checks of your own always run.
    inline : bool
        Whether each field of its figures is a key in report.json, in place of one key with its name.

    Returns
    -------
    callable
        A decorator.

    Examples
    --------
    >>> from rulelens import audit, load_dataset
    >>> from rulelens.auditing import Finding
    >>> @check("Sizes", can_flag=False)
    ... def sizes(population, predictions, context):
    ...     size = context.attribute.reference_members.sum()
    ...     return Result([Finding("note", f"The reference group has {size} people.")])
    >>> loan = load_dataset("loan")
    >>> result = audit(loan.X, decisions=loan.y, protected="Gender", favorable="Y", checks=[sizes])
    >>> [finding.text for finding in result.findings if finding.topic == "sizes"]
    ['The reference group has 394 people.']
    """

    if not isinstance(section, str):
        raise InputError('@check needs a heading, as in @check("Refusals")')

    def declare(function: Any) -> Check:
        name = function.__name__
        return Check(
            function,
            name,
            section,
            question,
            topic,
            position,
            per_attribute,
            can_flag,
            share,
            reads_rules,
            in_sweeps,
            inline,
        )

    return declare

"""Run checks on one set of predictions. Sweeps and `audit` both come through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from rulelens.auditing.checking import Attribute, Check, Context
from rulelens.auditing.intake.baseline import Baseline
from rulelens.auditing.predictions import Predictions
from rulelens.auditing.result import Result
from rulelens.discovery import parts_in
from rulelens.errors import InputError, describe_with_line, unknown
from rulelens.fairness.flipping.treatment import QUERIES
from rulelens.fairness.groups import Counts
from rulelens.fairness.rates import ALPHA
from rulelens.fairness.suppression import Withheld, withhold
from rulelens.rules import RuleList
from rulelens.tables.groups import Grouping

Results = dict[tuple[str, int | None], Result]  # by the check's name and the attribute's index


@cache
def built_in_checks() -> tuple[Check, ...]:
    return tuple(parts_in("rulelens.auditing.checks", Check))


def with_built_in(own: Sequence[Check]) -> dict[str, Check]:
    """The built-in checks and the user's own, by name and in order."""
    for item in own:
        if not isinstance(item, Check):
            raise InputError(f"{getattr(item, '__name__', item)} is not a check; put @check(...) above its function")
    checks: dict[str, Check] = {}
    for item in sorted([*built_in_checks(), *own], key=lambda item: item.position):
        if checks.setdefault(item.name, item) is not item:
            raise InputError(f"two checks are named {item.name}; rename the function")
    return checks


@dataclass(frozen=True, eq=False)
class Examination:
    """Runs each check when its result is first asked for, so that a sweep pays only for those that it records.

    Attributes
    ----------
    own_checks
        The user's, which run beside the built-in ones.
    announce
        Is told of each check as it starts.
    shared
        The examination of the same predictions without rules. The checks that read none are left to it, so that
        the extractors which share a black box share their results.
    """

    predictions: Predictions
    own_checks: Sequence[Check] = ()
    seed: int = 0
    queries: int = QUERIES
    announce: Callable[[str], None] | None = None
    baseline: Baseline | None = None
    shared: Examination | None = None
    results: Results = field(default_factory=dict)
    memo: dict[tuple, Any] = field(default_factory=dict)

    def explained_by(self, rules: RuleList, extracted: bool = True) -> Examination:
        predictions = self.predictions.explained_by(rules, extracted)
        return replace(self, predictions=predictions, shared=self, results={})

    @property
    def checks(self) -> dict[str, Check]:
        return with_built_in(self.own_checks)

    def result(self, name: str, index: int | None = None) -> Result:
        """Of one check, for the attribute with this index, if the check runs for each."""
        checks = self.checks
        if name not in checks:
            raise unknown("check", name, checks)
        check = checks[name]
        if self.shared is not None and not check.reads_rules:
            return self.shared.result(name, index)
        key = (name, index if check.per_attribute else None)
        if key not in self.results:
            self.results[key] = self._run(check, key[1])
        return self.results[key]

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        if self.shared is not None:
            return self.shared.attributes
        population = self.predictions.population
        attributes = []
        for grouping in population.groupings:
            columns = dict.fromkeys(column for name in grouping.columns for column in population.encodings[name])
            withheld = frozenset(self.withheld.groups[grouping.columns])
            named = grouping.columns in population.references
            attributes.append(Attribute(grouping, self._references[grouping.columns], tuple(columns), withheld, named))
        return tuple(attributes)

    @cached_property
    def withheld(self) -> Withheld:
        if self.shared is not None:
            return self.shared.withheld
        population = self.predictions.population
        tables = [*population.protected, *population.crossed]
        by_rows = withhold(tables, self._references, population.min_cell)
        has_weight = population.row_weights > 0
        if has_weight.all():
            return by_rows
        # Counts are of every row, but a weighted rate is about only the people who have weight.
        by_weight = withhold([table.take(has_weight) for table in tables], self._references, population.min_cell)
        groups = {columns: codes | by_weight.groups[columns] for columns, codes in by_rows.groups.items()}
        return Withheld(groups, by_rows.total or by_weight.total)

    @cached_property
    def _references(self) -> dict[tuple[str, ...], int]:
        return {grouping.columns: self._reference(grouping) for grouping in self.predictions.population.groupings}

    def _reference(self, grouping: Grouping) -> int:
        population = self.predictions.population
        if grouping.columns in population.references:
            return population.references[grouping.columns]
        return Counts(grouping, self.predictions.selected, weights=population.weights).most_selected()

    @cached_property
    def _alpha(self) -> float:
        """The audit's chance of a false flag, shared among all that can raise one (Bonferroni), for a share of 1."""
        shares = 0.0
        for check in self.checks.values():
            for attribute in self.attributes if check.per_attribute else [None]:
                shares += check.share * self._can_flag(check, attribute)
        return ALPHA / max(shares, 1)

    def _can_flag(self, check: Check, attribute: Attribute | None) -> bool:
        if isinstance(check.can_flag, bool):
            return check.can_flag
        return bool(check.can_flag(self.predictions.population, self.predictions, attribute))

    def _run(self, check: Check, index: int | None) -> Result:
        if self.announce is not None:
            subject = "" if index is None else f" by {self.attributes[index].name}"
            self.announce(f"checking {check.name.replace('_', ' ')}{subject}")
        context = Context(
            attributes=self.attributes,
            index=index,
            alpha=self._alpha * check.share,
            seed=self.seed,
            queries=self.queries,
            results=self.result,
            memo=self.memo,
            total_withheld=self.withheld.total,
            baseline=self.baseline,
        )
        try:
            result = check.run(self.predictions.population, self.predictions, context)
        except Exception as error:
            if check in self.own_checks:
                raise InputError(f"the check {check.name} failed: {describe_with_line(error, check.run)}") from error
            raise
        if not isinstance(result, Result):
            raise InputError(f"the check {check.name} must return a Result, not {type(result).__name__}")
        if result.flagged and check.can_flag is False:
            raise InputError(f"the check {check.name} raised a flag, but is declared with can_flag=False")
        findings = tuple(replace(finding, topic=check.topic or check.name) for finding in result.findings)
        return replace(result, findings=findings)

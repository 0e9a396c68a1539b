"""Turn an ordered rule list into SWRL rules, which have no order, no negation and no "otherwise".

Order becomes a chain of classes: a row that reaches a rule and fails one of its conditions reaches the next. Failing is
proved from the row's values, never from the lack of a proof. So a missing value must be stated, by a class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rulelens.errors import InputError
from rulelens.rules.conditions import AtLeast, Condition, Interval, Members, Test, tests_of
from rulelens.rules.formats.prolog import variable_names
from rulelens.rules.rule import Linear, Rule
from rulelens.tables.columns import Value

MAX_ATOMS = 50_000  # in all the SWRL rules together

_BUILT_INS = {">": "greaterThan", ">=": "greaterThanOrEqual", "<": "lessThan", "<=": "lessThanOrEqual"}
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


@dataclass(frozen=True)
class Variable:
    name: str


class IsA(NamedTuple):
    """The row is in a class."""

    name: str


class Has(NamedTuple):
    """The row has a value for a data property."""

    name: str
    value: Variable | Value


class BuiltIn(NamedTuple):
    """One of SWRL's comparisons, or one of its sums, whose first argument is the result."""

    name: str
    arguments: tuple[Variable | Value, ...]


Atom = IsA | Has | BuiltIn
Way = list[Atom]  # atoms that together prove something

ROW, UNDECIDED, OUTCOME = "Row", "Undecided", "hasOutcome"


class Program:
    """The SWRL rules for a rule list, with the classes and properties that they name.

    Attributes
    ----------
    implications
        Each SWRL rule's label, body and head.
    classes, properties
        What each means, by its name.
    columns
        For each column that the rules read, its name in letters and digits.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.implications: list[tuple[str, Way, Way]] = []
        self.classes = {ROW: "A row of the table", UNDECIDED: "No rule decides the row"}
        self.properties = {OUTCOME: "The outcome that the rules give"}
        self.columns = variable_names(_columns_read(rules))
        self._n_atoms = 0
        self._helpers: dict[str, IsA] = {}
        for column in self.columns:
            self.properties[self.value(column).name] = column
            self.classes[self.missing(column).name] = f"{column} is missing"

        reaches = IsA(ROW)
        for number, rule in enumerate(rules, 1):
            self._decide(number, rule, reaches)
            passed_on = IsA(UNDECIDED)
            if number < len(rules):
                passed_on = self._class(f"ReachesRule{number + 1}", f"No rule before rule {number + 1} matches")
            for condition in rule.conditions:
                for way in self._ways(condition, holds=False):
                    self._imply(f"Rule {number} fails on {condition}", [reaches, *way], [passed_on])
            reaches = passed_on
        if not rules:
            self._imply("There are no rules", [reaches], [IsA(UNDECIDED)])

    def value(self, column: str) -> Has:
        """The atom that binds the row's value in a column."""
        name = self.columns[column]
        return Has(f"has{name}", Variable(f"value{name}"))

    def missing(self, column: str) -> IsA:
        """The atom that says that the row has no value in a column."""
        return IsA(f"Missing{self.columns[column]}")

    def _class(self, name: str, meaning: str) -> IsA:
        self.classes[name] = meaning
        return IsA(name)

    def _imply(self, label: str, body: Way, head: Way) -> None:
        self._n_atoms += len(body) + len(head)
        if self._n_atoms > MAX_ATOMS:
            raise InputError(f"the list is too large for OWL: its SWRL rules would have over {MAX_ATOMS:,} atoms")
        self.implications.append((label, list(dict.fromkeys(body)), head))

    def _decide(self, number: int, rule: Rule, reaches: IsA) -> None:
        label = f"Rule {number}: {rule}"
        decided = self._class(f"DecidedByRule{number}", label)
        body: Way = [reaches]
        for condition in rule.conditions:
            body += self._proof(condition, holds=True)
        if isinstance(rule.outcome, Linear):
            self._imply(label, body, [decided])
            self._compute(number, rule.outcome, decided)
        else:
            self._imply(label, body, [decided, Has(OUTCOME, rule.outcome)])

    def _compute(self, number: int, linear: Linear, decided: IsA) -> None:
        """Add the terms in the order of `predict`, so that the sum is rounded in the same way.

        Each SWRL rule does one operation, since Pellet ignores one that feeds a built-in's result to another.
        """
        result, one, other = Variable("result"), Variable("one"), Variable("other")

        def step(name: str, meaning: str, body: Way, operation: str, *operands: Variable | Value) -> None:
            self.properties.setdefault(name, meaning)
            self._imply(meaning, [*body, BuiltIn(operation, (result, *operands))], [Has(name, result)])

        sums = [f"rule{number}Sum{count}" for count in range(len(linear.terms))] + [OUTCOME]
        base = f"The base of rule {number}"
        self.properties.setdefault(sums[0], base)
        self._imply(base, [decided], [Has(sums[0], float(linear.base))])
        for count, (column, slope, centre) in enumerate(linear.terms, 1):
            offset, term, value = f"rule{number}Offset{count}", f"rule{number}Term{count}", self.value(column)
            where = f"{column} in rule {number}"
            step(offset, f"The offset of {where}", [decided, value], "subtract", value.value, float(centre))
            step(term, f"The term for {where}", [Has(offset, one)], "multiply", float(slope), one)
            self._imply(f"No term for a missing {where}", [decided, self.missing(column)], [Has(term, 0.0)])
            addends: Way = [Has(sums[count - 1], one), Has(term, other)]
            step(sums[count], f"The sum as far as {where}", addends, "add", one, other)

    def _proof(self, condition: Condition, holds: bool) -> Way:
        """Atoms that are true just when a condition holds, or just when it fails."""
        meaning = repr((condition, holds))  # Unlike ==, this tells 1 from True.
        if meaning in self._helpers:
            return [self._helpers[meaning]]
        ways = self._ways(condition, holds)
        if len(ways) == 1:
            return ways[0]
        self._helpers[meaning] = self._any_of(ways, f"{'Meets' if holds else 'Fails'} {condition}")
        return [self._helpers[meaning]]

    def _any_of(self, ways: list[Way], meaning: str) -> IsA:
        """A new class for the rows that one of the ways is true of, since a rule's body has no "or"."""
        helper = self._class(f"Condition{len(self.classes)}", meaning)
        for way in ways:
            self._imply(meaning, way, [helper])
        return helper

    def _ways(self, condition: Condition, holds: bool) -> list[Way]:
        """Every way in which a condition can hold, or can fail."""
        if isinstance(condition, AtLeast):
            needed = condition.m if holds else len(condition.tests) - condition.m + 1
            return self._counting_ways(condition.tests, needed, holds)
        value = self.value(condition.column)
        if isinstance(condition, Interval):
            checks = _interval_checks(condition, value.value, holds)
        else:
            checks = _members_checks(condition, value.value, holds)
        ways: list[Way] = [[value, *check] for check in checks]
        if condition.missing == holds:
            ways.append([self.missing(condition.column)])
        return ways

    def _counting_ways(self, tests: Sequence[Test], needed: int, holds: bool) -> list[Way]:
        """The ways in which `needed` of the tests hold, or fail. A running count avoids listing every subset."""
        reached: dict[int, IsA] = {0: IsA(ROW)}  # by count, the rows with at least that many among the tests so far
        for seen, test in enumerate(tests, 1):
            proof = self._proof(test, holds)
            earlier = dict(reached)
            fewest_useful = max(1, needed - (len(tests) - seen))
            for count in range(fewest_useful, min(seen, needed) + 1):
                ways: list[Way] = [[earlier[count - 1], *proof]]
                if count in earlier:
                    ways.append([earlier[count]])
                meaning = f"{'Meets' if holds else 'Fails'} at least {count} of the tests as far as {test}"
                reached[count] = self._any_of(ways, meaning)
        final = reached.get(max(needed, 0))
        return [] if final is None else [[final]]


def _columns_read(rules: Sequence[Rule]) -> list[str]:
    tested = [column for rule in rules for column in rule.features]
    return list(dict.fromkeys(tested + numeric_columns(rules)))


def numeric_columns(rules: Sequence[Rule]) -> list[str]:
    """The columns that the rules compare or compute with."""
    tests = tests_of(condition for rule in rules for condition in rule.conditions)
    compared = [test.column for test in tests if isinstance(test, Interval)]
    terms = [term for rule in rules if isinstance(rule.outcome, Linear) for term in rule.outcome.terms]
    return compared + [column for column, _, _ in terms]


def _interval_checks(interval: Interval, value: Variable | Value, holds: bool) -> list[Way]:
    if interval.empty:
        return [] if holds else [[]]
    bounds = [(operator, float(bound)) for operator, bound in interval.comparisons]
    if holds:
        return [[BuiltIn(_BUILT_INS[operator], (value, bound)) for operator, bound in bounds]]
    return [[BuiltIn(_BUILT_INS[_OPPOSITES[operator]], (value, bound))] for operator, bound in bounds]


def _members_checks(members: Members, value: Variable | Value, holds: bool) -> list[Way]:
    if holds == members.negated:
        return [[BuiltIn("notEqual", (value, named)) for named in members.values]]
    return [[BuiltIn("equal", (value, named))] for named in members.values]

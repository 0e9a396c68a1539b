"""Exact reasoning about which rows a rule list sends where.

The thresholds and values that the rules name cut each column into a few atoms. A box, which is a set of
atoms per column, is one integer with a bit per atom, so intersecting two boxes is a single AND.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, pairwise
from operator import and_

from rulelens.errors import InputError
from rulelens.rules.conditions import AtLeast, Condition, Interval, Members, Test, tests_of
from rulelens.rules.rule import Rule
from rulelens.tables.columns import Column

MAX_BOXES = 20_000  # for one rule's m-of-n tests, spelled out
MAX_STEPS = 200_000  # for one proof, after which it counts as failed

Claims = list[tuple[int, bool]]  # boxes in order of priority, and whether a row may end in each


class Regions:
    """The space of possible rows, cut as finely as `rules` need.

    Attributes
    ----------
    atoms
        For each column that the rules test, its atoms by their bits.
    fields
        For each such column, all of its bits together.
    everything
        The box that holds every row.
    """

    def __init__(self, rules: Sequence[Rule], columns: Sequence[Column]) -> None:
        known = {column.name: column for column in columns}
        tests: dict[str, list[Test]] = {}
        for test in tests_of(condition for rule in rules for condition in rule.conditions):
            tests.setdefault(test.column, []).append(test)
        self.atoms: dict[str, dict[int, Test]] = {}
        self.fields: dict[str, int] = {}
        self._guards = 0
        bit = 1
        for name, found in tests.items():
            atoms = _atoms(found, known.get(name, Column(name, "nominal", missing=True)))
            self.atoms[name] = {bit << i: atom for i, atom in enumerate(atoms)}
            self.fields[name] = sum(self.atoms[name])
            # A spare bit above each column catches the carry that shows the column is not empty.
            self._guards |= bit << len(atoms)
            bit <<= len(atoms) + 1
        self.everything = sum(self.fields.values())
        self._boxes: dict[Test, int] = {}

    def occupied(self, box: int) -> bool:
        """Whether the box has an atom in every column, so that a row can be in it."""
        return (box + self.everything) & self._guards == self._guards

    def box(self, test: Test) -> int:
        """The box in which the test holds."""
        if test not in self._boxes:
            outside = sum(bit for bit, atom in self.atoms[test.column].items() if not _within(atom, test))
            self._boxes[test] = self.everything - outside
        return self._boxes[test]

    def boxes(self, conditions: Sequence[Condition]) -> list[int]:
        """Boxes whose union is where all the conditions hold."""
        found = [self.everything]
        for condition in conditions:
            if isinstance(condition, AtLeast):
                if len(found) * math.comb(len(condition.tests), condition.m) > MAX_BOXES:
                    raise InputError("a rule has too many m-of-n tests to reason about")
                subsets = combinations(map(self.box, condition.tests), condition.m)
                ways = [reduce(and_, subset, self.everything) for subset in subsets]
            else:
                ways = [self.box(condition)]
            found = [box & way for box in found for way in ways if self.occupied(box & way)]
        return found

    def outside(self, region: int, box: int) -> Iterator[int]:
        """What is left of `region` without `box`, as boxes that do not overlap."""
        for field in self.fields.values():
            beyond = region & field & ~box
            if beyond:
                yield (region & ~field) | beyond
                region &= ~beyond

    def safe(self, region: int, claims: Claims) -> bool:
        """Whether, for every row of `region`, the first box that holds it is an allowed one."""
        # Simplifying spends most of its time in this loop, so `occupied` is written out in it.
        everything, guards = self.everything, self._guards
        steps = 0
        stack = [(region, claims)]
        while stack:
            part, rest = stack.pop()
            steps += len(rest)
            overlapping = []
            for claim in rest:
                shared = claim[0] & part
                if (shared + everything) & guards == guards:
                    overlapping.append(claim)
                    if shared == part:  # No row is left for a later box.
                        break
            else:
                overlapping.append((part, False))  # A row may not end up with no rule.
            first_box, first_allowed = overlapping[0]
            if steps > MAX_STEPS or not first_allowed:
                return False
            if not all(allowed for _, allowed in overlapping):
                rest = overlapping[1:]
                stack += [(piece, rest) for piece in self.outside(part, first_box)]
        return True


def _atoms(tests: list[Test], column: Column) -> list[Test]:
    """Cut a column into pieces that none of the tests divides further."""
    name = column.name
    named = tuple(dict.fromkeys(value for test in tests if isinstance(test, Members) for value in test.values))
    atoms: list[Test]
    if any(isinstance(test, Interval) for test in tests):
        atoms = [Interval(name, low, high) for low, high in pairwise(_edges(tests))]
    elif column.levels:
        atoms = [Members(name, (value,)) for value in column.levels]
    else:
        atoms = [Members(name, (value,)) for value in named]
        atoms.append(Members(name, named, negated=True))
    if column.missing:
        atoms.append(Members(name, (), missing=True))
    return atoms


def _edges(tests: list[Test]) -> list[float]:
    """Where the tests cut the number line. A number that one of them names is cut out on both sides."""
    edges = {-math.inf, math.inf}
    for test in tests:
        if isinstance(test, Interval):
            edges |= {test.low, test.high}
            continue
        for value in test.values:
            if not isinstance(value, str):
                edges |= {value, math.nextafter(value, -math.inf)}
    return sorted(edges)


def _within(atom: Test, test: Test) -> bool:
    """Whether the rows in an atom pass the test."""
    if atom.missing:
        return test.missing
    if isinstance(atom, Interval):
        if isinstance(test, Interval):
            return test.low <= atom.low and atom.high <= test.high
        is_one_number = math.nextafter(atom.low, math.inf) == atom.high
        return test.admits(atom.high) if is_one_number else test.negated
    assert isinstance(test, Members)
    return test.negated if atom.negated else test.admits(atom.values[0])

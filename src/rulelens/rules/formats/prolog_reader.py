"""Turn parsed Prolog, ours or PSyKE's, into rules. What is not understood is refused, never guessed."""

import math
from dataclasses import replace
from typing import Any

from rulelens.errors import InputError
from rulelens.rules.conditions import AtLeast, Condition, Interval, Members, Test, is_large_integer, merge, tests_of
from rulelens.rules.formats.prolog import HELPERS
from rulelens.rules.formats.prolog_syntax import Call, Clause, Variable, parse
from rulelens.rules.rule import Linear, Outcome, Rule
from rulelens.tables.columns import Column, Value

MAX_RULES = 5_000

_MIRRORED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<"}  # 3 < X is X > 3
_COMPARISONS = (*_MIRRORED, "=:=", "=\\=")
# The characters of the file that a message repeats.
_LONGEST_NAME = 40
_LONGEST_TERM = 60


def loads(text: str) -> tuple[tuple[Rule, ...], tuple[Column, ...]]:
    # What `to_prolog` writes beside the rules.
    ours = [(clause.head, clause.body) for clause in parse("\n".join([*HELPERS, ":- encoding(utf8)."]))]
    names: list[str] = []
    rules: list[Rule] = []
    signature = None
    clauses = parse(text)
    for clause in clauses:
        try:
            match clause.head:
                case _ if (clause.head, clause.body) in ours:
                    continue
                case Call("columns", (list(listed),)) if not rules and all(isinstance(item, str) for item in listed):
                    names = listed
                case Call(name, (*args, Variable())) if (
                    clause is clauses[-1] and clause.body is True and (name, len(args)) == signature
                ):
                    continue  # PSyKE's way to say that the remaining rows have no outcome
                case Call(name, (*args, _)) if all(isinstance(arg, Variable) for arg in args):
                    names = names or _names(clauses, name, len(args))
                    signature = signature or (name, len(names))
                    if (name, len(args)) != signature:
                        raise InputError(
                            f"every rule must be {signature[0]}/{signature[1] + 1}, not {name}/{len(args) + 1}"
                        )
                    rules.append(_Clause(clause, names).rule())
                case _:
                    raise InputError("this is not a rule of the form name(Column1, ..., ColumnN, outcome)")
            if len(rules) > MAX_RULES:
                raise InputError(f"there are over {MAX_RULES:,} rules")
        except RecursionError, OverflowError:
            raise InputError(f"line {clause.line}: the clause is nested too deeply or has too large a number") from None
        except InputError as error:
            raise InputError(f"line {clause.line}: {error}") from None
    if not rules:
        raise InputError("there are no rules in the text")
    return tuple(rules), _columns(names, rules)


def _columns(names: list[str], rules: list[Rule]) -> tuple[Column, ...]:
    """A column is numeric if any rule compares it with a number."""
    kinds: dict[str, Any] = {}
    for test in tests_of(condition for rule in rules for condition in rule.conditions):
        if isinstance(test, Interval):
            kinds[test.column] = "numeric"
        else:
            kinds.setdefault(test.column, "nominal")
    return tuple(Column(name, kinds.get(name, "unused"), missing=True) for name in names)


def _names(clauses: list[Clause], predicate: str, count: int) -> list[str]:
    """Each column is called after the first variable that stands for it in any head."""
    calls = [clause.head for clause in clauses if isinstance(clause.head, Call)]
    heads = [call.args for call in calls if call.name == predicate and len(call.args) == count + 1]

    def name_at(position: int) -> str:
        for head in heads:
            argument = head[position]
            if isinstance(argument, Variable) and argument.name.lstrip("_"):
                return argument.name.lstrip("_")
        return f"_{position}"

    return [name_at(position) for position in range(count)]


class _Clause:
    """Reads one clause as a rule. In the patterns below, `x` is the variable that stands for a column."""

    def __init__(self, clause: Clause, names: list[str]) -> None:
        *args, self.result = clause.head.args
        named = [arg for arg in (*args, self.result) if isinstance(arg, Variable) and arg.name != "_"]
        if len(set(named)) < len(named) or len(set(names)) < len(names):
            raise InputError("a column is named twice in the head")
        self.columns = {arg: name for arg, name in zip(args, names, strict=True) if arg.name != "_"}
        self.goals = _goals(clause.body)
        self.centred: dict[Variable, tuple[str, float]] = {}

    def rule(self) -> Rule:
        conditions: list[Condition] = []
        outcome: Outcome | None = None if isinstance(self.result, Variable) else self.value(self.result)
        committed = False
        for goal in self.goals:
            match goal:
                case "!":
                    committed = True
                case Call("=", (left, right)) if left == self.result and outcome is None:
                    outcome = self.value(right)
                case Call("is", (left, right)) if left == self.result and outcome is None:
                    base, terms = self.linear(right)
                    outcome = Linear(base, terms) if terms else base
                case Call("centred", (x, centre, Variable() as name)):
                    self.centred[name] = self.column(x), self.number(centre)
                case _ if committed:
                    raise InputError("a test after the cut is not supported")
                case _:
                    conditions.append(self.condition(goal))
        if outcome is None:
            raise InputError("the rule has no outcome")
        return Rule(merge(conditions), outcome)

    def condition(self, goal: Any) -> Condition:
        match goal:
            case Call("at_least", (int(m), list(tests))) if 0 < m <= len(tests):
                return AtLeast(m, tuple(map(self.test, tests)))
            case Call("not_in", (x, [low, high])) if _numeric(low) and _numeric(high):
                return AtLeast(1, (self.test(Call("<", (x, low))), self.test(Call(">=", (x, high)))))
            case Call(";", (Call("->", _), _)):  # An if-then-else is one test, and not a choice of two.
                return self.test(goal)
            case Call(";", (left, right)):
                rest = self.condition(right)
                first = self.test(left)
                if isinstance(rest, AtLeast) and rest.m == 1:
                    return AtLeast(1, (first, *rest.tests))
                return AtLeast(1, (first, self.test(right)))
        return self.test(goal)

    def test(self, goal: Any) -> Test:
        match goal:
            case Call(",", goals):
                first, *others = merge([self.test(part) for part in goals])
                if not others and not isinstance(first, AtLeast):
                    return first
            case Call(";", (Call("->", (Call("number" | "nonvar", (x,)), rest)), True)):
                test = self.test(rest)
                if test.column == self.column(x):
                    return replace(test, missing=True)
            case Call("number", (x,)):
                return Interval(self.column(x))
            case Call("nonvar", (x,)):
                return Members(self.column(x), (), negated=True)
            case Call("\\+", (Call("number", (x,)),)):
                return Interval(self.column(x), math.inf, -math.inf, missing=True)
            case Call("\\+", (Call("nonvar", (x,)),)):
                return Members(self.column(x), (), missing=True)
            case Call("\\+", (inner,)):
                test = self.test(inner)
                if isinstance(test, Members) and not test.missing:
                    return replace(test, negated=not test.negated)
            case Call(operator, operands) if operator in _COMPARISONS and any(map(_is_arithmetic, operands)):
                raise InputError(
                    f"{operator} is applied to an arithmetic expression, but a condition can only compare one column "
                    "with a constant; add the expression to the table as a column, and test that"
                )
            case Call("<" | ">" | "=<" | ">=" as operator, (left, Variable() as x)) if _numeric(left):
                return self.test(Call(_MIRRORED[operator], (x, left)))
            case Call("<" | ">" | "=<" | ">=" as operator, (x, value)):
                return Interval.comparing(self.column(x), operator.replace("=<", "<="), self.number(value))
            case Call("in", (x, [low, high])) if _numeric(low) and _numeric(high):
                # PSyKE's range leaves out its upper end, but with equal ends it stands for that one value.
                from_low = Interval.comparing(self.column(x), ">=", self.number(low))
                to_high = Interval.comparing(self.column(x), "<=" if low == high else "<", self.number(high))
                return from_low & to_high
            case Call("in" | "not_in" | "member" | "memberchk" | "one_of" as name, (x, list(values))):
                return Members(self.column(x), tuple(map(self.value, values)), negated=name == "not_in")
            case Call("=" | "==" | "=:=" | "\\=" | "\\==" | "=\\=" as operator, (x, value)):
                return Members(self.column(x), (self.value(value),), negated="\\" in operator)
        raise InputError(f"{_name(goal)} is not a test that a rule can hold")

    def linear(self, term: Any, factor: float = 1.0) -> tuple[float, tuple[tuple[str, float, float], ...]]:
        """The constant and the terms of a linear expression, multiplied by `factor`."""
        match term:
            case Call("+" | "-" as sign, (left, right)):
                left_base, left_terms = self.linear(left, factor)
                right_base, right_terms = self.linear(right, -factor if sign == "-" else factor)
                return self.number(left_base + right_base), left_terms + right_terms
            case Call("*", (left, right)):
                return self.linear(right, self.number(factor * self.number(left)))
            case Variable():
                column, centre = self.centred.get(term) or (self.column(term), 0.0)
                return 0.0, ((column, factor, centre),)
        return self.number(factor * self.number(term)), ()

    def column(self, term: Any) -> str:
        if not isinstance(term, Variable) or term not in self.columns:
            raise InputError(f"{_name(term)} is not one of the columns in the head")
        return self.columns[term]

    def number(self, term: Any) -> float:
        if not _numeric(term) or not math.isfinite(term):
            raise InputError(f"{_name(term)} stands where a number is needed")
        return term if is_large_integer(term) else float(term)

    def value(self, term: Any) -> Value:
        if not isinstance(term, Value) or (not isinstance(term, str) and not math.isfinite(term)):
            raise InputError(f"{_name(term)} stands where a number or an atom is needed")
        return term


def _goals(body: Any) -> list[Any]:
    if isinstance(body, Call) and body.name == ",":
        return [goal for part in body.args for goal in _goals(part)]
    return [] if body is True else [body]


def _is_arithmetic(term: Any) -> bool:
    return isinstance(term, Call) and term.name in ("+", "-", "*", "/")


def _numeric(term: Any) -> bool:
    return type(term) in (int, float)


def _name(term: Any) -> str:
    """A term as a message refers to it."""
    if isinstance(term, Call):
        return f"{term.name[:_LONGEST_NAME]!r}/{len(term.args)}"
    if isinstance(term, list):
        return "a list"
    return repr(getattr(term, "name", term))[:_LONGEST_TERM]

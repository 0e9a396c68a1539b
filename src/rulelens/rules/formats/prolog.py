"""Write a rule list as a Prolog program that gives exactly one answer per row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from rulelens.rules.conditions import AtLeast, Condition, Interval, Members, tests_of
from rulelens.rules.rule import Linear, Rule
from rulelens.tables.columns import Column, Value

_PREAMBLE = """\
% rulelens rule list, format 1. Ask target(Value1, ..., ValueN, Outcome), with _ for a missing value.
:- encoding(utf8).
"""
_AT_LEAST = "at_least(M, Tests) :- findall(x, (member(Test, Tests), once(Test)), Met), length(Met, N), N >= M."
_CENTRED = "centred(X, Centre, D) :- (number(X) -> D is X - Centre ; D = 0)."
# Unification tells 2 from 2.0, '2' and, for 1, true. A table can hold one value in any of these types.
_ONE_OF = """\
one_of(X, Values) :- member(V, Values), (X == V ; to_number(X, A), to_number(V, B), A =:= B, \\+ both_text(X, V)), !.
both_text(X, V) :- atom(X), atom(V).
to_number(true, 1).
to_number(false, 0).
to_number(X, X) :- number(X).
to_number(X, N) :- atom(X), atom_number(X, N), term_to_atom(N, Text), Text == X."""
HELPERS = (_AT_LEAST, _CENTRED, _ONE_OF)

_NUMERAL = r"-?[0-9]+(\.[0-9]+)?"
_EXPONENT_WITHOUT_POINT = r"^(-?\d+)e"  # Python's 1e+22, which standard Prolog writes as 1.0e+22


def dumps(rules: Sequence[Rule], columns: Sequence[Column]) -> str:
    variables = variable_names([column.name for column in columns])
    parts = [_PREAMBLE, f"columns([{', '.join(term(column.name) for column in columns)}]).\n"]
    tests = tests_of(condition for rule in rules for condition in rule.conditions)
    durations = dict.fromkeys(test.column for test in tests if isinstance(test, Interval) and test.is_duration)
    parts += [f"% Pass {variables[name]} as a number of seconds.\n" for name in durations]
    parts += [_clause(rule, variables) for rule in rules]
    if any(isinstance(condition, AtLeast) for rule in rules for condition in rule.conditions):
        parts.append(_AT_LEAST + "\n")
    if any(isinstance(rule.outcome, Linear) for rule in rules):
        parts.append(_CENTRED + "\n")
    if any(isinstance(test, Members) and _has_number(test) for test in tests):
        parts.append(_ONE_OF + "\n")
    return "\n".join(parts)


def term(value: Value) -> str:
    """A value as Prolog. Text is always quoted, so that it can only ever be an atom."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"'{''.join(map(_escaped, value))}'"
    return re.sub(_EXPONENT_WITHOUT_POINT, r"\1.0e", repr(value))


def _escaped(character: str) -> str:
    if character in "'\\":
        return "\\" + character
    if character.isprintable():
        return character
    return f"\\x{ord(character):x}\\"


def variable_names(names: list[str]) -> dict[str, str]:
    """A distinct variable for each column. Only a repeat gets an underscore, so none can clash with ours."""
    seen = Counter(["Outcome"])
    variables = {}
    for name in names:
        in_ascii = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        words = re.findall(r"[A-Za-z0-9]+", in_ascii)
        variable = "".join(word[0].upper() + word[1:] for word in words)
        if not variable[:1].isalpha():
            variable = f"Column{variable}"
        seen[variable] += 1
        variables[name] = variable if seen[variable] == 1 else f"{variable}_{seen[variable]}"
    return variables


def _clause(rule: Rule, variables: dict[str, str]) -> str:
    goals = [_goal(condition, variables) for condition in rule.conditions]
    used = {test.column for test in tests_of(rule.conditions)}
    # The outcome is bound after the cut, so that asking about another outcome cannot reach a later rule.
    goals.append("!")
    if isinstance(rule.outcome, Linear):
        total = term(rule.outcome.base)
        for i, (column, slope, centre) in enumerate(rule.outcome.terms, 1):
            goals.append(f"centred({variables[column]}, {term(centre)}, Centred_x{i})")
            total += f" + {term(slope)} * Centred_x{i}"
            used.add(column)
        goals.append(f"Outcome is {total}")
    else:
        goals[-1] += f", Outcome = {term(rule.outcome)}"
    # A leading underscore keeps Prolog from warning of a variable that is used only once.
    arguments = [variable if name in used else f"_{variable}" for name, variable in variables.items()]
    head = ", ".join([*arguments, "Outcome"])
    body = ",\n    ".join(goals)
    return f"target({head}) :-\n    {body}.\n"


def _goal(condition: Condition, variables: dict[str, str]) -> str:
    if isinstance(condition, AtLeast):
        goals = ", ".join(f"({_goal(test, variables)})" for test in condition.tests)
        return f"at_least({condition.m}, [{goals}])"
    if isinstance(condition, Interval):
        return _interval_goal(condition, variables[condition.column])
    return _members_goal(condition, variables[condition.column])


def _interval_goal(interval: Interval, variable: str) -> str:
    present = f"number({variable})"
    if interval.empty:
        return _no_value(present, interval.missing)
    tests = [f"{variable} {operator.replace('<=', '=<')} {term(value)}" for operator, value in interval.comparisons]
    return _guarded(present, tests, interval.missing)


def _members_goal(members: Members, variable: str) -> str:
    present = f"nonvar({variable})"
    values = [term(value) for value in members.values]
    if not values:
        return _guarded(present, [], members.missing) if members.negated else _no_value(present, members.missing)
    predicate = "one_of" if _has_number(members) else "memberchk"
    if predicate == "memberchk" and len(values) == 1 and not members.negated and not members.missing:
        return f"{variable} == {values[0]}"
    test = f"{predicate}({variable}, [{', '.join(values)}])"
    if members.negated:
        test = f"\\+ {test}"
    return _guarded(present, [test], members.missing)


def _has_number(members: Members) -> bool:
    """Return whether any of the values is a number, a boolean, or the text of a number."""
    return any(not isinstance(value, str) or re.fullmatch(_NUMERAL, value) for value in members.values)


def _guarded(present: str, tests: list[str], missing: bool) -> str:
    """A goal that runs the tests only if the value is `present`. A missing value passes if `missing`."""
    if missing:
        return f"({present} -> {', '.join(tests or [present])} ; true)"
    return ", ".join([present, *tests])


def _no_value(present: str, missing: bool) -> str:
    """A goal that no value passes, except a missing one if `missing`."""
    return f"\\+ {present}" if missing else f"{present}, \\+ {present}"

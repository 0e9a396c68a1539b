"""Rule lists as strict JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from rulelens.errors import InputError, check_whole, describe
from rulelens.rules.conditions import AtLeast, Condition, Interval, Members, Test
from rulelens.rules.rule import Linear, Outcome, Rule
from rulelens.tables.columns import Column, Value

FORMAT = 1
_DURATION_UNIT = "seconds"
_LONGEST_QUOTE = 40  # characters of the file that a message repeats


def dumps(rules: Sequence[Rule], columns: Sequence[Column]) -> str:
    written = [
        {
            "text": str(rule),
            "if": [_write(condition) for condition in rule.conditions],
            "then": asdict(rule.outcome) if isinstance(rule.outcome, Linear) else rule.outcome,
        }
        for rule in rules
    ]
    document = {"format": FORMAT, "rules": written, "columns": [vars(column) for column in columns]}
    return json.dumps(document, ensure_ascii=False, allow_nan=False)


def loads(text: str) -> tuple[tuple[Rule, ...], tuple[Column, ...]]:
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise InputError(f"they have format {document['format']!r}, and this release reads format {FORMAT}")
        columns = tuple(map(_column, _expect(document["columns"], list)))
        rules = tuple(map(read_rule, document["rules"]))
    except RecursionError:
        raise InputError("cannot read the rules: they are nested too deeply") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"cannot read the rules: {describe(error)}") from None
    names = [column.name for column in columns]
    used = {name for rule in rules for name in rule.features}
    for rule in rules:
        if isinstance(rule.outcome, Linear):
            used.update(column for column, _, _ in rule.outcome.terms)
    if not rules or len(set(names)) < len(names) or not used <= set(names):
        raise InputError("cannot read the rules: there must be at least one, and `columns` must list each column once")
    return rules, columns


def _expect(item: Any, kind: Any) -> Any:
    """The item itself, provided that it is of this kind and could be written again."""
    if not isinstance(item, kind) or (isinstance(item, int | float) and not math.isfinite(item)):
        raise InputError(f"{repr(item)[:_LONGEST_QUOTE]} is of the wrong kind for its place")
    if isinstance(item, str):
        item.encode()  # This raises for half of a surrogate pair, which JSON can spell but no file can hold.
    return item


def _values(items: Any) -> tuple[Value, ...]:
    return tuple(_expect(item, Value) for item in _expect(items, list))


def _number(item: Any) -> float:
    return float(_expect(item, int | float))


def _column(item: dict[str, Any]) -> Column:
    if item["kind"] not in ("numeric", "nominal", "unused"):
        raise InputError(f"{repr(item['kind'])[:_LONGEST_QUOTE]} is not a kind of column")
    missing = _expect(item.get("missing", False), bool)
    spread = _number(item.get("spread", 0))
    return Column(_expect(item["name"], str), item["kind"], _values(item["levels"]), missing, spread)


def _write(condition: Condition) -> dict[str, Any]:
    if isinstance(condition, AtLeast):
        return {"at_least": condition.m, "of": [_write(test) for test in condition.tests]}
    test: dict[str, Any]
    if isinstance(condition, Members):
        test = {"not_in" if condition.negated else "in": condition.values}
    else:
        test = {"range": None if condition.empty else dict(condition.comparisons)}
        if condition.is_duration:
            test["unit"] = _DURATION_UNIT
    return {"column": condition.column, **test, "missing": condition.missing}


def read_rule(item: dict[str, Any]) -> Rule:
    conditions = tuple(map(_read, _expect(item["if"], list)))
    return Rule(conditions, _outcome(item["then"]))


def _read(item: dict[str, Any]) -> Condition:
    if "at_least" not in item:
        return _test(item)
    tests = tuple(map(_test, item["of"]))
    check_whole("at_least", item["at_least"], 1, len(tests))
    return AtLeast(item["at_least"], tests)


def _test(item: dict[str, Any]) -> Test:
    column = _expect(item["column"], str)
    missing = _expect(item["missing"], bool)
    if "range" not in item:
        negated = "not_in" in item
        return Members(column, _values(item["not_in" if negated else "in"]), negated, missing)
    if item["range"] is None:
        return Interval(column, math.inf, -math.inf, missing)
    if item.get("unit", _DURATION_UNIT) != _DURATION_UNIT:
        raise InputError(f"the unit of {column} must be {_DURATION_UNIT!r}")
    interval = Interval(column, is_duration="unit" in item)
    for operator, value in item["range"].items():
        if operator not in ("<", "<=", ">", ">=") or not math.isfinite(value):
            raise InputError(f"{column} {operator} {value} is not a comparison with a number")
        interval &= Interval.comparing(column, operator, value)
    return replace(interval, missing=missing)


def _outcome(item: Any) -> Outcome:
    if not isinstance(item, dict):
        return _expect(item, Value)
    terms = tuple((_expect(column, str), _number(slope), _number(centre)) for column, slope, centre in item["terms"])
    return Linear(_number(item["base"]), terms)

from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import WORLD, assert_prolog_agrees, rule_lists

from rulelens import audit
from rulelens.errors import InputError
from rulelens.rules import Column, Members, Rule, RuleList

PRINTED_BY_PSYKE = """
income(Age, `Education-num`, Sex, '<=50K') :-
    `Education-num` =< 12.5, Age not_in [30.00, 40.00].
income(Age, `Education-num`, Sex, '>50K') :-
    Sex = 'M', Age in [20.00, 50.00].
income(Age, `Education-num`, Sex, low) :-
    Age > 60, Sex in ['F', 'X'].
"""


@settings(max_examples=25)
@given(rule_lists())
def test_swi_prolog_gives_one_answer_per_row(rules):
    assert_prolog_agrees(rules, WORLD)


@given(rule_lists())
def test_our_prolog_reads_back(rules):
    read = RuleList.from_prolog(rules.to_prolog())
    assert read.predict(WORLD).tolist() == rules.predict(WORLD).tolist()
    assert [column.name for column in read.columns] == list(WORLD)


def test_odd_names_and_values_stay_text():
    names = ["hours-per-week", "hours per week", "Outcome", "年齢", "性別", "1st", "_", "a'). :- halt(3). %\n"]
    values = ["x'), halt(3), a('", "back\\slash", "two\nlines", "true", "Età", ""]
    rules = RuleList(
        tuple(Rule((Members(name, (value,)),), value) for name, value in zip(names[2:], values, strict=True)),
        tuple(Column(name, "nominal") for name in names),
    )
    X = pd.DataFrame(dict.fromkeys(names, values))
    assert_prolog_agrees(rules, X)
    assert RuleList.from_prolog(rules.to_prolog()).rules == rules.rules


def test_psykes_dialect():
    rows = [(29, 10, "M"), (30, 10, "M"), (40, 10, "M"), (20, 13, "M"), (50, 13, "M"), (61, 13, "F")]
    X = pd.DataFrame(rows, columns=["age", "education-num", "sex"])
    assert RuleList.from_prolog(PRINTED_BY_PSYKE).predict(X).tolist() == ["<=50K", ">50K", "<=50K", ">50K", None, "low"]


def test_psykes_linear_outcomes():
    rules = RuleList.from_prolog(
        "'T'(`A-b`, C, T) :-\n    C > 0, T is 4.5 + 0.5 * `A-b` - 2.00 * C.\n'T'(`A-b`, C, -1.5)."
    )
    assert rules.predict(pd.DataFrame({"a-b": [1, 1], "c": [2, 0]})).tolist() == [1.0, -1.5]


def test_a_last_clause_with_no_outcome_leaves_rows_uncovered():
    rules = RuleList.from_prolog("'PE'(AP, AT, PE) :- AT < 20, PE is 480.\n'PE'(AP, AT, PE).")
    assert rules.predict(pd.DataFrame({"AP": [1, 1], "AT": [10, 30]})).tolist() == [480, None]


def test_numbered_variables_find_their_columns():
    rules = RuleList.from_prolog(
        "t(Height16, X216, tall) :- Height16 > 3, X216 > 0.\nt(Height17, X217, short) :- true."
    )
    X = pd.DataFrame({"height": [1, 5], "x2": [1, 1], "sex": ["F", "M"]})
    assert rules.predict(X).tolist() == ["short", "tall"]
    assert audit(X, rules=rules, protected="sex", favorable="tall").rules[0].features == ("height", "x2")


@pytest.mark.parametrize("variable", ["Żywność", "Доход", "Ωμέγα", "Età"])
def test_from_prolog_reads_non_ascii_variable(variable):
    rules = RuleList.from_prolog(f"t({variable}, да) :- {variable} > 3. t({variable}, żaden).")
    assert rules.predict(pd.DataFrame({variable.lower(): [4, 3]})).tolist() == ["да", "żaden"]


@pytest.mark.parametrize("goal", ["2.0 * A - 3.0 * B =< 1.0", "1 < A + B", "A / B > 2", "A * 2 =:= 4"])
def test_from_prolog_rejects_arithmetic_condition(goal):
    with pytest.raises(InputError, match=r"line 1: .*arithmetic expression.*one column"):
        RuleList.from_prolog(f"t(A, B, yes) :- {goal}.")


def test_a_quoted_number_matches_the_number():
    rules = RuleList.from_prolog("t(A, B, yes) :- A = '1', B = 2.\nt(A, B, no).")
    assert rules.predict(pd.DataFrame({"A": [1.0, 2.0], "B": ["2", "2"]})).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000,
        '{"format": 1, "columns": [], "rules": [{"then": 1, "if": [' + '{"at_least": 1, "of": [' * 400 + "]}" * 402,
        '{"format": 1, "columns": [], "rules": []}',
        '{"format": 1, "columns": [], "rules": [{"if": [], "then": [1]}]}',
        '{"format": 1, "columns": [], "rules": [{"if": [{"column": "a", "in": [1], "missing": false}], "then": 1}]}',
    ],
    ids=["deep", "deep conditions", "no rules", "a list as outcome", "an unlisted column"],
)
def test_broken_json_is_refused(text):
    with pytest.raises(InputError, match="cannot read the rules"):
        RuleList.from_json(text)


@pytest.mark.parametrize(
    "line",
    [
        ":- initialization(shell('touch ran')).",
        "t(X, a) :- shell('touch ran').",
        "t(X, a) :- Y > 1.",
        "t(X, a) :- X > b.",
        "t(X, Y) :- X > 1.",
        "t(X, a) :- !, X > 1.",
        "t(1, a).",
        "u(X, a).",
        "t(X, Z, a).",
        "t(X, a) :- X > 1e999.",
        "t(X, " + "9" * 350 + ").",
        "t(X, a) :- X >",
        "t(X, a) :- " + "\\+ " * 5000 + "X = 1.",
    ],
    ids=lambda line: line[:30],
)
def test_what_is_not_understood_is_refused_with_its_line(line):
    with pytest.raises(InputError, match=r"^line 3: "):
        RuleList.from_prolog(f"% comment\nt(X, b) :- X < 0.\n{line}")
    assert not Path("ran").exists()


PIECES = st.sampled_from(
    [*"()[],.;!'`\\%_-*\n ", ":-", "\\+", "in", "not_in", "is", "=", "=<", "Age", "1", "[]", "1e400", "a"]
)


@settings(max_examples=250)
@given(
    rule_lists(),
    st.booleans(),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), PIECES | st.text(max_size=2)), max_size=3),
)
def test_fuzzed_text_gives_rules_or_a_refusal(rules, ours, edits):
    text = rules.to_prolog() if ours else PRINTED_BY_PSYKE
    for place, length, piece in edits:
        start = int(place * len(text))
        text = text[:start] + piece + text[start + length :]
    read = None
    with suppress(InputError):
        read = RuleList.from_prolog(text)
    assert read is None or str(RuleList.from_json(read.to_json())) == str(read)

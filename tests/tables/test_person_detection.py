"""No output names a person, whatever the column's header says."""

import numpy as np
import pandas as pd
import pytest
from support import invoke

from rulelens import RuleList, audit, explain
from rulelens.extractors import CART
from rulelens.tables.groups import Grouping
from rulelens.tables.person_detection import are_full_names, find_subject_keys

FULL_NAMES = [
    f"{given} {family}"
    for given in ("Anna", "Jürgen", "Priya", "Carlos", "Mary")
    for family in ("Müller", "Smith", "Patel", "García", "Nowak")
]
INVENTED_NAMES = [f"Qx{letter}vo Zyrk{letter}" for letter in "abcdefghijklmnopqrstuvwxy"]
JOB_TITLES = [
    f"{area} {role}" for area in ("Sales", "Legal", "Store", "Data") for role in ("Manager", "Clerk", "Director")
]


def make_staff_table(header, names, rows_per_person=12):
    """Make a table in which six of the people are always refused."""
    person = np.repeat(np.arange(len(names)), rows_per_person)
    hours = np.random.default_rng(0).integers(20, 40, len(person))
    X = pd.DataFrame({header: np.array(names)[person], "sex": np.array(["F", "M"])[person % 2], "hours": hours})
    return X, np.where(np.isin(person, [3, 8, 11, 14, 17, 20]), "no", "yes")


def find_names(text, names):
    return [name for name in names if name in text]


@pytest.mark.parametrize("header", ["staff", "Mitarbeiter"])
@pytest.mark.parametrize("names", [FULL_NAMES, INVENTED_NAMES], ids=["common", "invented"])
@pytest.mark.parametrize("rows_per_person", [12, 80])
def test_audit_outputs_contain_no_name(header, names, rows_per_person):
    X, decisions = make_staff_table(header, names, rows_per_person)
    result = audit(X, decisions=decisions, labels=["yes"] * (len(X) - 9) + ["no"] * 9, protected="sex", favorable="yes")
    text = result.to_html() + result.to_json() + result.rules.to_json() + result.rules.to_prolog()
    assert (find_names(text, names), list(result.left_out)) == ([], [header])


def test_imported_rules_list_no_name_beyond_their_own():
    X, _ = make_staff_table("staff", FULL_NAMES)
    rules = RuleList.from_prolog("t(Staff, no) :- Staff = 'Anna Smith'. t(_, yes).")
    result = audit(X, rules=rules, protected="sex", favorable="yes")
    assert find_names(result.rules.to_json(), FULL_NAMES) == ["Anna Smith"]


def test_sweep_outputs_contain_no_name(capsys):
    X, decisions = make_staff_table("Mitarbeiter", INVENTED_NAMES)
    X.assign(ok=decisions).to_csv("t.csv", index=False)
    overrides = ["dataset.path=t.csv", "dataset.label=ok", "dataset.protected=sex", "dataset.favorable=yes"]
    status, output, _ = invoke(capsys, "run", "dataset=file", *overrides, "n_jobs=1")
    assert (status, find_names(output, INVENTED_NAMES), "No rule tests Mitarbeiter" in output) == (0, [], True)


def test_explanations_contain_no_name():
    X, decisions = make_staff_table("Mitarbeiter", INVENTED_NAMES)
    refused = set(X["Mitarbeiter"][decisions == "no"])
    reasons = explain(X, model=lambda rows: ~rows["Mitarbeiter"].isin(refused), favorable=True, protected="sex")
    assert find_names(reasons.to_csv(), INVENTED_NAMES) == []


def test_extractor_omits_full_names_and_warns_if_model_reads_them():
    X, _ = make_staff_table("Sachbearbeiter", FULL_NAMES)
    with pytest.warns(UserWarning, match="'Sachbearbeiter'"):
        extractor = CART(lambda rows: rows["Sachbearbeiter"].isin(FULL_NAMES[:3])).fit(X.drop(columns="sex"))
    assert find_names(extractor.rules_.to_json(), FULL_NAMES) == []


def test_categorical_allows_rules_on_segregated_column():
    X, decisions = make_staff_table("district", INVENTED_NAMES)
    result = audit(X, decisions=decisions, protected="sex", favorable="yes", categorical="District")
    assert (result.fidelity, result.rules[0].features) == (1, ("district",))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (FULL_NAMES, True),
        (["SMITH, Mary", "PATEL, Priya", "Dr. Anna Nowak"], True),
        (JOB_TITLES, False),
        (["North Carolina", "North Dakota", "New York", "New Mexico", "Texas", "Ohio", "Rhode Island"], False),
        (["White British", "White Irish", "Black African", "Asian Indian"], False),
    ],
)
def test_are_full_names(texts, expected):
    assert are_full_names(texts) == expected


def test_find_subject_keys_ignores_mixed_and_coarse_categories():
    rng = np.random.default_rng(0)
    sex = pd.Series(rng.choice(["F", "M"], 600), name="sex")
    titles = np.where(sex == "F", rng.choice(["Ms", "Mrs", "Miss"], 600), "Mr")
    X = pd.DataFrame({"sex": sex, "job": rng.choice(JOB_TITLES, 600), "title": titles})
    assert find_subject_keys(X, [Grouping.of(sex)]) == ()


def test_extractor_does_not_warn_of_column_that_random_model_ignores(recwarn):
    X, _ = make_staff_table("staff", FULL_NAMES)
    rng = np.random.default_rng(0)
    CART(lambda rows: rng.random(len(rows)) < 0.5).fit(X)
    assert [str(warning.message) for warning in recwarn] == []

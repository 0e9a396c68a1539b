import numpy as np
import pandas as pd
import pytest
from support import assert_prolog_agrees, fitted
from wittgenstein import RIPPER

from rulelens.errors import InputError
from rulelens.extractors import Wrapped

X = pd.DataFrame({"age": np.arange(100), "job": ["nurse", "cook", "pilot"] * 33 + ["Ada's own"]})
Y = np.where(X["age"] > 70, "yes", "no")


def test_rippers_rules_decide_as_ripper_does():
    table, model = fitted("german")
    theirs = []

    def learn(X, y, seed):
        bands = X.assign(**{name: pd.qcut(v, 4, duplicates="drop") for name, v in X.select_dtypes("number").items()})
        ripper = RIPPER(random_state=seed)
        ripper.fit(bands.astype(object), y, pos_class="bad")
        theirs.extend(ripper.predict(bands.astype(object)))
        return [([(test.feature, "==", test.val) for test in rule.conds], "bad") for rule in ripper.ruleset_]

    rules = Wrapped(model, learner=learn).fit(table).rules_
    assert len(rules) > 1
    assert (rules.predict(table) == "bad").tolist() == theirs
    assert_prolog_agrees(rules, table.head(50))


@pytest.mark.parametrize(
    ("condition", "query"),
    [
        (("age", ">=", 30), "age >= 30"),
        (("AGE", "==", 30), "age == 30"),
        (("age", "in", pd.Interval(10, 20, "left")), "10 <= age < 20"),
        (("age", "==", np.nan), "age != age"),
        (("job", "!=", "cook"), "job != 'cook'"),
        (("job", "in", {"cook", "pilot"}), "job in ['cook', 'pilot']"),
        (("job", "in", ["cook", "Ada's own"]), "job == 'cook'"),  # One person's value is never named.
    ],
)
def test_a_condition_means_what_pandas_takes_it_to(condition, query):
    extractor = Wrapped(learner=lambda X, y, seed: [([condition], "yes")]).fit(X, Y)
    assert (extractor.predict(X) == "yes").tolist() == X.eval(query).tolist()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (None, "must return a list of rules"),
        (["age > 3"], "a pair of conditions and an outcome"),
        ([([("aeg", ">", 3)], "yes")], "aeg"),
        ([([("job", "==", "coke")], "yes")], "unknown job value 'coke'"),
        ([([("age", "~", 3)], "yes")], "unknown operator"),
        ([([("job", ">", 3)], "yes")], "holds categories"),
        ([([("age", ">", 3)], 1)], "unknown outcome"),
    ],
)
def test_a_misshapen_rule_is_named(rules, message):
    with pytest.raises(InputError, match=message):
        Wrapped(learner=lambda X, y, seed: rules).fit(X, Y)

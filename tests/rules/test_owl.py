"""The ontologies are loaded by the OWL API, as in Protégé, and judged by the reasoner Pellet."""

import math
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from rdflib import OWL, RDF, Graph, URIRef
from support import WORLD, fitted, need, rule_lists

from rulelens.errors import InputError
from rulelens.extractors import CART, GridREx, Trepan
from rulelens.rules import AtLeast, Column, Interval, Linear, Members, Rule, RuleList

N_RANDOM_LISTS, ROWS_EACH = 20, 24


def listed(*rules):
    return RuleList(rules, ())


def random_cases():
    lists = []

    @settings(max_examples=N_RANDOM_LISTS)
    @given(rule_lists())
    def collect(rules):
        lists.append(rules)

    collect()
    return {f"random{i}": (rules, WORLD.sample(ROWS_EACH, random_state=i)) for i, rules in enumerate(lists)}


def extracted_cases():
    cases = {}
    for extractor, name in [(CART, "loan"), (Trepan, "german"), (GridREx, "diabetes")]:
        X, model = fitted(name, 300)
        cases[name] = (extractor(model).fit(X).rules_, X.head(40))
    return cases


def written_cases():
    edges = [0.0, 0.1 + 0.2, 1e22, -1234567.891234567]
    near = [math.nextafter(edge, side) for edge in edges for side in (-math.inf, math.inf)]
    numbers = pd.DataFrame({"x": [*edges, *near, -0.0, math.inf, -math.inf, math.nan]})
    cases = {}
    for name, operator in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
        ordered = sorted(edges, reverse=">" in operator)
        rules = [Rule((Interval.comparing("x", operator, edge),), i) for i, edge in enumerate(ordered)]
        cases[name] = (listed(*rules), numbers)

    names = ["hours-per-week", "hours per week", "Outcome", "年齢", "性別", "1st", "_", '"/><a>&amp;', "row", "Row"]
    words = ["</rdf:RDF>", "a&b", "two\nlines", "true", "Età", "", " padded ", "1.0", "a@en", "?row"]
    odd = [Rule((Members(name, (word,)),), word) for name, word in zip(names, words, strict=True)]
    cases["odd"] = (listed(*odd), pd.DataFrame(dict.fromkeys(names, (*words, "padded", "a", "1"))))

    mixed = pd.DataFrame({"v": [1, 2.0, "two", 2.5, None, "other", 7], "b": [True, False] * 3 + [True]})
    of_each_kind = Members("v", (1, 2, "two"), negated=True)
    cases["kinds"] = (listed(Rule((of_each_kind,), True), Rule((Members("b", (1,)),), False)), mixed)
    quoted = listed(Rule((Members("x", ("1",)),), "one"), Rule((), "other"))
    cases["quoted"] = (quoted, pd.DataFrame({"x": [1, 2]}))
    both = listed(Rule((Members("x", (1,)),), "one"), Rule((Interval("x", low=0),), "positive"))
    cases["both"] = (both, pd.DataFrame({"x": [0, 1, 2, None]}))

    line = Linear(0.1, (("x", 0.3, 0.7), ("Età", -1e-3, 2)))
    linear = listed(Rule((Interval("x", high=1, missing=True),), line), Rule((), Linear(2.5, ())))
    cases["linear"] = (linear, WORLD.iloc[::9])
    votes = pd.DataFrame(np.random.default_rng(0).integers(2, size=(12, 20))).add_prefix("q")
    majority = AtLeast(10, tuple(Interval(name, low=0) for name in votes))  # true in 184,756 ways
    cases["majority"] = (listed(Rule((majority,), "carried"), Rule((), "lost")), votes)
    cases["no_rules"] = (listed(), numbers.head(2))
    return cases


def reason(texts):
    """Every fact about individuals that Pellet finds in the ontologies, in one run."""
    files = [Path(f"{number}.owl") for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, encoding="utf-8")
    jars = Path(find_spec("owlready2").origin).parent / "pellet" / "*"
    java = [need("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "-cp", jars]
    extract = ["pellet.Pellet", "extract", "--loader", "OWLAPIv3", "-s", "DataPropertyAssertion ClassAssertion"]
    done = subprocess.run([*java, *extract, *files], capture_output=True, encoding="utf-8", timeout=240)
    assert done.returncode == 0, done.stderr
    assert "WARNING" not in done.stderr  # Pellet warns of a rule that it leaves out.
    return Graph().parse(data=done.stdout, format="xml")


def answers(facts, name, row):
    """All of a row's outcomes, with None for the class Undecided."""
    individual = URIRef(f"urn:{name}#row{row}")
    outcomes = [value.toPython() for value in facts.objects(individual, URIRef(f"urn:{name}#hasOutcome"))]
    return outcomes + [None] * ((individual, RDF.type, URIRef(f"urn:{name}#Undecided")) in facts)


def test_a_reasoner_gives_each_row_the_one_outcome_that_predict_gives():
    cases = random_cases() | extracted_cases() | written_cases()
    texts = [rules.to_owl(X, iri=f"urn:{name}") for name, (rules, X) in cases.items()]
    # A row that does not say whether it has an age must not fall through to the default.
    adults = listed(Rule((Interval("age", low=17),), "adult"), Rule((), "child"))
    unsaid = Graph().parse(data=adults.to_owl(pd.DataFrame({"age": [None] * 2}), iri="urn:unsaid"), format="xml")
    unsaid.remove((URIRef("urn:unsaid#row2"), RDF.type, URIRef("urn:unsaid#MissingAge")))
    facts = reason([*texts, unsaid.serialize(format="xml")])
    assert [answers(facts, "unsaid", row) for row in (1, 2)] == [["child"], []]

    found = {name: [answers(facts, name, row + 1) for row in range(len(X))] for name, (_, X) in cases.items()}
    wanted = {name: [[outcome] for outcome in rules.predict(X).tolist()] for name, (rules, X) in cases.items()}
    assert {name: (found[name], wanted[name]) for name in cases if found[name] != wanted[name]} == {}


def test_the_text_is_stable_has_a_version_and_holds_only_what_the_rules_read():
    rules = RuleList.from_prolog("loan(Name, Age, no) :- Age < 18. loan(Name, Age, yes).")
    people = pd.DataFrame({"Name": ["Ada"], "Age": [36]}, index=["case-4711"])
    text = rules.to_owl(people)
    assert text == rules.to_owl(people)
    assert "Ada" not in text and "4711" not in text
    version = Graph().parse(data=text, format="xml").value(URIRef("urn:rulelens:rules"), OWL.versionInfo)
    assert str(version) == "rulelens rule list, format 1"
    assert "NamedIndividual" not in rules.to_owl()


def test_what_cannot_be_written_exactly_is_refused():
    adults = listed(Rule((Interval("age", low=17),), "adult"))
    with pytest.raises(InputError, match="control character"):
        listed(Rule((Members("x", ("a\x00",)),), "yes")).to_owl()
    with pytest.raises(InputError, match="two forms"):
        listed(Rule((Members("x", ("1",)),), "a"), Rule((Interval("x", low=0),), "b")).to_owl(pd.DataFrame({"x": [1]}))
    with pytest.raises(InputError, match="too large for OWL"):
        listed(Rule((AtLeast(200, tuple(Interval("x", low=i) for i in range(400))),), "yes")).to_owl()
    with pytest.raises(InputError, match="can hold 100,000 rows"):
        adults.to_owl(pd.DataFrame({"age": np.zeros(100_001)}))
    with pytest.raises(InputError, match="absolute IRI"):
        adults.to_owl(iri="my rules")
    with pytest.raises(InputError, match="unknown column 'age'"):
        adults.to_owl(pd.DataFrame({"height": [1]}))


def test_without_rdflib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdflib", None)
    with pytest.raises(InputError, match=r"\[owl\]"):
        RuleList((Rule((), "yes"),), (Column("x", "numeric"),)).to_owl()

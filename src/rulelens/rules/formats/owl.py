"""Write a rule list, and any rows, as an OWL ontology with SWRL rules."""

import math
import re
from collections.abc import Sequence
from itertools import count

import numpy as np
import pandas as pd
from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from rulelens.errors import InputError
from rulelens.rules.conditions import Members, Rows, tests_of
from rulelens.rules.formats.swrl import ROW, Atom, BuiltIn, Has, Program, Variable, numeric_columns
from rulelens.rules.rule import Rule
from rulelens.tables.columns import Value, plain

FORMAT = "rulelens rule list, format 1"
MAX_CELLS = 100_000  # rows times the columns that the rules read

SWRL = Namespace("http://www.w3.org/2003/11/swrl#")
SWRLB = Namespace("http://www.w3.org/2003/11/swrlb#")

_ABSOLUTE_IRI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[\w.~:/?@!$()*+,;=%-]+")  # with no fragment
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SPECIAL_DOUBLES = {math.inf: "INF", -math.inf: "-INF"}


def dumps(rules: Sequence[Rule], X: pd.DataFrame | None, iri: str) -> str:
    if not isinstance(iri, str) or not _ABSOLUTE_IRI.fullmatch(iri):
        raise InputError(f"iri must be an absolute IRI with no #, such as urn:bank:loans, not {iri!r}")
    program = Program(rules)
    if X is not None and len(X) * max(len(program.columns), 1) > MAX_CELLS:
        most = MAX_CELLS // max(len(program.columns), 1)
        raise InputError(f"an ontology of these rules can hold {most:,} rows, and the table has {len(X):,}")
    ontology = _Ontology(iri)
    ontology.add_program(program)
    if X is not None:
        rows = Rows(X)
        values = {column: _values(column, rules, rows) for column in program.columns}
        ontology.add_rows(program, values, len(rows))
    # Turtle is easier to read, but rdflib rounds the doubles in it to seven digits.
    return ontology.graph.serialize(format="xml")


def _values(column: str, rules: Sequence[Rule], rows: Rows) -> list[Value | None]:
    """A column's values in the form in which the rules name them, with None for a missing one."""
    tests = tests_of(condition for rule in rules for condition in rule.conditions)
    named = [value for test in tests if isinstance(test, Members) and test.column == column for value in test.values]
    matches = {_literal(value): (value, Members(column, (value,)).holds(rows)) for value in named}.values()
    if column in numeric_columns(rules):
        numbers = rows.numbers(column)
        values = np.where(np.isnan(numbers), None, numbers.astype(object))  # type: ignore[call-overload]
    else:
        codes, levels = rows.levels(column)
        values = np.array([*levels, None], dtype=object)[codes]
        for value, matched in matches:  # `predict` takes '1' for 1 and 1 for True, which a reasoner does not.
            values[matched] = value

    codes, _ = pd.factorize(pd.Series(map(repr, values), dtype=object))  # Unlike ==, repr tells 1 from True.
    distinct = values[np.unique(codes, return_index=True)[1]]
    for value, matched in matches:
        equal = np.array([_equal_in_swrl(written, value) for written in distinct], dtype=bool)[codes]
        if (equal != matched).any():
            raise InputError(f"column {column!r} has {value!r} in two forms, which a reasoner would tell apart")
    return values.tolist()


def _equal_in_swrl(one: Value | None, other: Value) -> bool:
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _literal(value: Value) -> Literal:
    value = plain(value)
    if isinstance(value, str):
        if _NOT_IN_XML.search(value):
            raise InputError(f"OWL's text cannot hold the control character in {value!r}")
        return Literal(value, datatype=XSD.string)
    if isinstance(value, float):
        unsigned_zero = value + 0.0  # A reasoner may put -0.0 below 0.0.
        text = "NaN" if math.isnan(value) else _SPECIAL_DOUBLES.get(value, repr(unsigned_zero))
        return Literal(text, datatype=XSD.double, normalize=False)
    return Literal(value)


class _Ontology:
    """An RDF graph in the making. Users' text goes only into literals, never into a name."""

    def __init__(self, iri: str) -> None:
        # This store keeps the order of the triples, so the same list always gives the same text.
        self.graph = Graph(store="SimpleMemory", bind_namespaces="core")
        self._own = Namespace(f"{iri}#")
        self._node_numbers = count(1)
        self.graph.bind("", self._own)
        self.graph.bind("swrl", SWRL)
        self._describe(URIRef(iri), OWL.Ontology, {OWL.versionInfo: Literal(FORMAT)})

    def add_program(self, program: Program) -> None:
        for name, meaning in program.classes.items():
            self._describe(self._own[name], OWL.Class, {RDFS.comment: _literal(meaning)})
            if name != ROW:
                self.graph.add((self._own[name], RDFS.subClassOf, self._own[ROW]))
        for name, meaning in program.properties.items():
            self._describe(self._own[name], OWL.DatatypeProperty, {RDFS.comment: _literal(meaning)})
            self.graph.add((self._own[name], RDF.type, OWL.FunctionalProperty))
        for label, body, head in program.implications:
            parts = {
                RDFS.label: _literal(label),
                SWRL.body: self._list([self._atom(atom) for atom in body], SWRL.AtomList),
                SWRL.head: self._list([self._atom(atom) for atom in head], SWRL.AtomList),
            }
            self._blank(SWRL.Imp, parts)

    def add_rows(self, program: Program, values: dict[str, list[Value | None]], n_rows: int) -> None:
        individuals = [self._own[f"row{number}"] for number in range(1, n_rows + 1)]
        for individual in individuals:
            self._describe(individual, OWL.NamedIndividual, {RDF.type: self._own[ROW]})
        for column, cells in values.items():
            has, missing = self._own[program.value(column).name], self._own[program.missing(column).name]
            for individual, cell in zip(individuals, cells, strict=True):
                self.graph.add((individual, RDF.type, missing) if cell is None else (individual, has, _literal(cell)))

    def _atom(self, atom: Atom) -> Node:
        if isinstance(atom, BuiltIn):
            arguments = self._list([self._argument(argument) for argument in atom.arguments], RDF.List)
            return self._blank(SWRL.BuiltinAtom, {SWRL.builtin: SWRLB[atom.name], SWRL.arguments: arguments})
        name, row = self._own[atom.name], self._argument(Variable("row"))
        if isinstance(atom, Has):
            parts = {SWRL.propertyPredicate: name, SWRL.argument1: row, SWRL.argument2: self._argument(atom.value)}
            return self._blank(SWRL.DatavaluedPropertyAtom, parts)
        return self._blank(SWRL.ClassAtom, {SWRL.classPredicate: name, SWRL.argument1: row})

    def _argument(self, argument: Variable | Value) -> Node:
        if isinstance(argument, Variable):
            return self._describe(self._own[argument.name], SWRL.Variable, {})
        return _literal(argument)

    def _list(self, items: list[Node], kind: URIRef) -> Node:
        """An RDF list. SWRL wants a type on each cell, which rdflib's Collection does not give."""
        rest: Node = RDF.nil
        for item in reversed(items):
            rest = self._blank(kind, {RDF.first: item, RDF.rest: rest})
        return rest

    def _blank(self, kind: URIRef, parts: dict[URIRef, Node]) -> Node:
        return self._describe(BNode(f"n{next(self._node_numbers)}"), kind, parts)

    def _describe(self, subject: URIRef | BNode, kind: URIRef, parts: dict[URIRef, Node]) -> Node:
        self.graph.add((subject, RDF.type, kind))
        for predicate, value in parts.items():
            self.graph.add((subject, predicate, value))
        return subject

"""The part of a rule list that reads and writes it: as text, HTML, JSON, Prolog and OWL."""

from dataclasses import dataclass
from html import escape
from typing import Any, Self

import pandas as pd

from rulelens.errors import import_extra
from rulelens.rules.formats import json_format, prolog
from rulelens.rules.formats.psyke import with_numbered_names
from rulelens.rules.rule import Rule
from rulelens.tables.columns import Column, as_frame


@dataclass(frozen=True, repr=False)
class WrittenList:
    """Rules and their columns, in every format. `RuleList` adds what they mean for a row."""

    rules: tuple[Rule, ...]
    columns: tuple[Column, ...]

    def to_json(self) -> str:
        """Write the list as JSON.

        Returns
        -------
        str
            Strict JSON with the keys `format`, `rules` and `columns`.

        Examples
        --------
        >>> from rulelens import RuleList
        >>> print(RuleList.from_prolog("loan(Age, no) :- Age < 18.").to_json())
        {"format": 1, "rules": [{"text": "if Age < 18 then no", "if": [...], "then": "no"}], "columns": [...]}
        """
        return json_format.dumps(self.rules, self.columns)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a list from JSON.

        Parameters
        ----------
        text : str
            The output of `to_json`.

        Returns
        -------
        RuleList
            The list that was written.

        Examples
        --------
        >>> from rulelens import RuleList
        >>> rules = RuleList.from_prolog("loan(Age, no) :- Age < 18.")
        >>> RuleList.from_json(rules.to_json())
        1. if Age < 18 then no
        """
        return cls(*json_format.loads(text))

    def to_prolog(self) -> str:
        """Write the list as Prolog.

        Returns
        -------
        str
            A program for SWI-Prolog, in which `target` takes a row's values and gives its outcome.

        Examples
        --------
        >>> from rulelens import RuleList
        >>> print(RuleList.from_prolog("loan(Age, no) :- Age < 18.").to_prolog())
        % rulelens rule list, format 1. ...
        target(Age, Outcome) :-
            number(Age), Age < 18.0,
            !, Outcome = 'no'.
        """
        return prolog.dumps(self.rules, self.columns)

    @classmethod
    def from_prolog(cls, text: str) -> Self:
        """Read a list from Prolog. The text is parsed, never run.

        Parameters
        ----------
        text : str
            The output of `to_prolog`, or a theory as PSyKE prints it.

        Returns
        -------
        RuleList
            A rule for each clause, in the same order.

        Examples
        --------
        >>> from rulelens import RuleList
        >>> RuleList.from_prolog("loan(Income, yes) :- Income in [3000, 8000]. loan(Income, no).")
        1. if 3000 <= Income < 8000 then yes
        2. otherwise no
        """
        from rulelens.rules.formats.prolog_reader import loads

        return cls(*loads(text))

    def to_owl(self, X: Any = None, *, iri: str = "urn:rulelens:rules") -> str:
        """Write the list as an OWL ontology with SWRL rules. This needs the `owl` extra.

        Parameters
        ----------
        X : DataFrame or array, optional
            Rows to add as the individuals `row1`, `row2` and so on. Only the columns that the rules read are written.
        iri : str, optional
            The ontology's name. Everything in it is named by this, then `#`, then a name of its own.

        Returns
        -------
        str
            RDF/XML, to be saved as UTF-8. A reasoner gives each row the `hasOutcome` that `predict` gives it, or the
            class `Undecided`.

        Examples
        --------
        >>> from rulelens import RuleList
        >>> print(RuleList.from_prolog("loan(Age, no) :- Age < 18.").to_owl([[17]]))
        <?xml version="1.0" encoding="utf-8"?>
        ...
        <hasAge rdf:datatype="http://www.w3.org/2001/XMLSchema#double">17.0</hasAge>
        ...
        """
        import_extra("rdflib", "owl")
        from rulelens.rules.formats import owl

        return owl.dumps(self.rules, None if X is None else self.table(X), iri)

    def table(self, X: Any) -> pd.DataFrame:
        """Give a table the names that the rules have for its columns.

        Parameters
        ----------
        X : DataFrame or array
            The rows. An array's columns must be in the order of `columns`.

        Returns
        -------
        DataFrame
            The same values, in columns that the rules can find.
        """
        frame = as_frame(X)
        names = [column.name for column in self.columns]
        if not hasattr(X, "columns") and frame.shape[1] == len(names):
            return frame.set_axis(names, axis=1)
        return with_numbered_names(frame, names)

    def __repr__(self) -> str:
        return "\n".join(f"{number}. {rule}" for number, rule in enumerate(self.rules, 1))

    def _repr_html_(self) -> str:
        row = '<tr><th>{}</th><td style="text-align:left">{}</td><td style="text-align:left">{}</td></tr>'
        html = row.format("", "<b>If</b>", "<b>Then</b>")
        for number, rule in enumerate(self.rules, 1):
            html += row.format(number, escape(rule.premise), escape(rule.conclusion))
        return f"<table>{html}</table>"

"""A population, predictions about it, and the checks that look for bias in them.

These are the names that a check of your own needs.
"""

from rulelens.auditing.checking import Attribute, Context, check
from rulelens.auditing.population import Population
from rulelens.auditing.predictions import Predictions
from rulelens.auditing.result import Finding, Measurement, Result
from rulelens.auditing.table import Number, Row, Table, Text

__all__ = [
    "Attribute",
    "Context",
    "Finding",
    "Measurement",
    "Number",
    "Population",
    "Predictions",
    "Result",
    "Row",
    "Table",
    "Text",
    "check",
]

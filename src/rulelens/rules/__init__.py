"""Rule lists: evaluate, simplify, compare, explain a row, and write as text, JSON, Prolog or OWL."""

from rulelens.rules.conditions import AtLeast, Condition, Interval, Members
from rulelens.rules.rule import Linear, Rule
from rulelens.rules.rulelist import RuleList
from rulelens.rules.similarity import Similarity
from rulelens.tables.columns import Column

__all__ = ["AtLeast", "Column", "Condition", "Interval", "Linear", "Members", "Rule", "RuleList", "Similarity"]

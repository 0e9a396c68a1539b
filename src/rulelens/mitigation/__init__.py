"""Repairs for a biased classifier. Each is a scikit-learn classifier, and is audited like any other model."""

from rulelens.mitigation.alternatives.result import Alternatives
from rulelens.mitigation.base import Mitigation
from rulelens.mitigation.fair_rules import FairRules
from rulelens.mitigation.fairlearn import ExponentiatedGradient, ThresholdOptimizer
from rulelens.mitigation.preprocessing import DropProtected, Reweighing
from rulelens.mitigation.reject_option import RejectOption

__all__ = [
    "Alternatives",
    "DropProtected",
    "ExponentiatedGradient",
    "FairRules",
    "Mitigation",
    "RejectOption",
    "Reweighing",
    "ThresholdOptimizer",
]

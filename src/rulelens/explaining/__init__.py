"""One person's reasons: the rule that decided, and a change that the black box itself was asked about."""

from rulelens.explaining.reasons import explain

__all__ = ["explain"]

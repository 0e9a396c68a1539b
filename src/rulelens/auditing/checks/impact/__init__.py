"""Disparate impact: whether a group gets the favourable outcome at under four fifths of another's rate."""

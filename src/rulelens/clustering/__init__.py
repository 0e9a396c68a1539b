"""Clusterings that are rule lists."""

from rulelens.clustering.estimators import CREAM, ExACT

__all__ = ["CREAM", "ExACT"]

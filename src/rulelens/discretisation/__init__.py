"""Cut numeric columns into named intervals, where the outcome changes."""

from rulelens.discretisation.transformer import Discretiser

__all__ = ["Discretiser"]

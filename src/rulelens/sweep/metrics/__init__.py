"""Figures of a finished run. A sweep records all that it finds in the modules here, and those of the checks."""

from rulelens.sweep.metrics.base import FinishedRun, metric

__all__ = ["FinishedRun", "metric"]

"""Fidelity: how closely one set of answers, such as a rule list's, follows another, such as the black box's."""

import math

import numpy as np


def agreement(given: np.ndarray, wanted: np.ndarray, regression: bool) -> float:
    """The share of equal answers, or R². A row with no answer counts as wrong, or as the mean."""
    if len(wanted) == 0:
        return math.nan
    if not regression:
        return float(np.mean(given == wanted))
    wanted = wanted.astype(float)
    residual = np.nan_to_num(given.astype(float), nan=wanted.mean()) - wanted
    return float(1 - np.mean(residual**2) / wanted.var()) if wanted.var() > 0 else math.nan


def losses(given: np.ndarray, wanted: np.ndarray, regression: bool) -> np.ndarray:
    """Each row's error: 1 for another class, or the distance between amounts."""
    return np.abs(given - wanted).astype(float) if regression else (given != wanted).astype(float)

"""Data sets, built in or from a file, and the perturbations that inject bias into them."""

from rulelens.data.datasets import Dataset
from rulelens.data.loading import load_dataset, load_file
from rulelens.data.truth import Truth

__all__ = ["Dataset", "Truth", "load_dataset", "load_file"]

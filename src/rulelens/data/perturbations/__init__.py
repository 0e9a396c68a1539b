"""Ways to inject bias into a data set, one to a module.

Each takes a data set and a seed, and returns a new data set whose `truth` says what was planted. Each draws from a
random stream of its own, so that what is perturbed has nothing to do with how the same seed splits the rows.
"""

from rulelens.data.perturbations.correlated_groups import correlated
from rulelens.data.perturbations.favouritism import favour
from rulelens.data.perturbations.hidden_proxy import proxy
from rulelens.data.perturbations.intersecting import intersection
from rulelens.data.perturbations.label_flip import flip
from rulelens.data.perturbations.label_noise import noise
from rulelens.data.perturbations.mismeasurement import mismeasure
from rulelens.data.perturbations.paired_proxy import joint_proxy
from rulelens.data.perturbations.sampling_bias import sampling
from rulelens.data.perturbations.shuffled_groups import shuffle
from rulelens.data.perturbations.subgroup_flip import subgroup

__all__ = [
    "correlated",
    "favour",
    "flip",
    "intersection",
    "joint_proxy",
    "mismeasure",
    "noise",
    "proxy",
    "sampling",
    "shuffle",
    "subgroup",
]

"""Open a skops file as data. Its types must run no code, and its indices must stay within their arrays."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from rulelens.errors import InputError

# Not on skops's own list, but part of everyday scikit-learn models. They compute on arrays and do nothing else.
_PLAIN_TYPES = re.compile(
    r"builtins\.(object|str|range)|functools\.partial|pandas\.CategoricalDtype"
    r"|numpy\.(dtype|generic|number|(signed|unsigned)?integer|inexact|floating|clip|mean|median|nan_to_num|round)"
    r"|scipy\.(interpolate\._bsplines\._?BSpline|sparse\._cs[rc]\.cs[rc]_(matrix|array))|sklearn\.("
    r"compose\._column_transformer\.make_column_selector|tree\._tree\.Tree"
    r"|ensemble\._hist_gradient_boosting\.predictor\.TreePredictor|calibration\._\w+"
    r"|neighbors\._\w+\.(KD|Ball)Tree"
    r"|metrics\._dist_metrics\.(Euclidean|Manhattan|Minkowski|Chebyshev|Hamming)Distance\d*"
    r"|gaussian_process\.(kernels\.[A-Z]\w+|_gpc\._BinaryGaussianProcessClassifierLaplace)"
    r"|impute\._iterative\._ImputerTriplet|multiclass\._ConstantPredictor|_loss\.loss\.HalfTweedieLoss(Identity)?"
    r"|neural_network\._stochastic_optimizers\.\w+Optimizer"
    r"|model_selection\._split\.(\w*(KFold|Split)|Leave\w+Out)|metrics\._scorer\._\w*Scorer"
    r"|metrics\._(classification|ranking|regression)\.[a-z]\w+_(score|loss|error|corrcoef)"
    r"|feature_selection\._\w+\.(chi2|f_classif|[fr]_regression|mutual_info_classif|mutual_info_regression)"
    r"|utils\.(_bunch\.Bunch|validation\.check_array|_metadata_requests\.\w*MetadataRequest))"
    r"|scipy\.stats\._(distn_infrastructure\.rv_\w+_frozen|(continuous|discrete)_distns\.\w+_gen)"
)
_BITSET_WORDS = 8  # of 32 bits, one for each of boosting's 256 bins
_MOST_LISTED = 3  # types in a message
_ENSEMBLE_MODULES = ("_gb", "_forest")  # where scikit-learn keeps gradient boosting and forests


def load_skops(path: Path, trusted: bool) -> Any:
    import skops.io

    types = skops.io.get_untrusted_types(file=path)
    strange = [name for name in types if not _PLAIN_TYPES.fullmatch(name)]
    if strange and not trusted:
        raise InputError(
            f"{path} holds types that skops does not vouch for ({', '.join(strange[:_MOST_LISTED])}); "
            "add --trust-model if you trust its author"
        )
    model = skops.io.load(path, trusted=types)
    # The compiled code of scikit-learn and SciPy follows these objects' indices without bounds checks.
    for item, owners in _find_indexed_objects(model, (), set()):
        type_name = type(item).__name__
        if not _CHECKS[type_name](item, owners):
            raise InputError(f"{path} is damaged: a {type_name} in it has an index that is out of range")
    return model


def _find_indexed_objects(
    item: Any, owners: tuple[Any, ...], seen: set[tuple[int, int]]
) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Yield each object inside `item` whose type is in `_CHECKS`, with the objects that hold it, the nearest first."""
    owner_id = id(owners[0]) if owners else 0
    visit = (id(item), owner_id)  # A tree that two objects share is checked for each of them.
    if visit in seen:
        return
    seen.add(visit)
    if type(item).__name__ in _CHECKS:
        yield item, owners
    parts: list[Any] = []
    if isinstance(item, Mapping):
        parts += item.values()
    elif isinstance(item, list | tuple | set):
        parts += item
    elif isinstance(item, np.ndarray) and item.dtype == object:
        parts += item.flat
    elif isinstance(item, partial):
        parts += [item.func, item.args, item.keywords]
    for part in parts:
        yield from _find_indexed_objects(part, owners, seen)
    if not isinstance(item, type | ModuleType):  # A BSpline refers to the numpy module.
        for part in getattr(item, "__dict__", {}).values():
            yield from _find_indexed_objects(part, (item, *owners), seen)


def _width(owners: tuple[Any, ...]) -> int:
    """The number of columns that the tree is sure to be given. An ensemble may skip its trees' own check."""
    checking = list(owners[:1])
    if len(owners) > 1 and type(owners[1]).__module__.endswith(_ENSEMBLE_MODULES):
        checking.append(owners[1])
    return min((getattr(owner, "n_features_in_", 0) for owner in checking), default=0)


def _is_tree(left: np.ndarray, right: np.ndarray, feature: np.ndarray, split: np.ndarray, width: int) -> bool:
    """Whether each split tests a real column and its children come after it, which also rules out a loop."""
    nodes = np.flatnonzero(split)
    children = np.stack([left[split], right[split]])
    children_exist = (children > nodes).all() and (children < len(split)).all()
    features_exist = (feature[split] >= 0).all() and (feature[split] < width).all()
    return bool(len(split) > 0 and children_exist and features_exist)


def _decision_tree(tree: Any, owners: tuple[Any, ...]) -> bool:
    if tree.node_count != tree.capacity or not tree.node_count or min(tree.n_outputs, tree.max_n_classes) < 1:
        return False
    split = tree.children_left != -1  # A leaf has -1 for its children.
    return _is_tree(tree.children_left, tree.children_right, tree.feature, split, _width(owners))


def _boosted_tree(tree: Any, owners: tuple[Any, ...]) -> bool:
    nodes, bitsets = tree.nodes, tree.raw_left_cat_bitsets
    split = nodes["is_leaf"] == 0
    categorical = nodes[split & (nodes["is_categorical"] != 0)]
    declared = owners[0]._bin_mapper.is_categorical_
    width = min(_width(owners), len(declared))
    return (
        _is_tree(nodes["left"], nodes["right"], nodes["feature_idx"], split, width)
        and bitsets.shape[1] == _BITSET_WORDS
        and bool((categorical["bitset_idx"] < len(bitsets)).all() and declared[categorical["feature_idx"]].all())
    )


def _neighbour_index(index: Any, owners: tuple[Any, ...]) -> bool:
    data, order, nodes, bounds = map(np.asarray, index.get_arrays())
    parents = np.flatnonzero(nodes["is_leaf"] == 0)
    last_children = 2 * parents + 2  # The nodes are laid out as a binary heap.
    bounds_per_node = 2 if type(index).__name__ == "KDTree" else 1  # a box's two corners, or a ball's centre
    return bool(
        len(nodes) > 0
        and bounds.shape == (bounds_per_node, len(nodes), data.shape[1])
        and np.array_equal(np.sort(order), np.arange(len(data)))
        and (nodes["idx_start"] >= 0).all()
        and (nodes["idx_end"] <= len(data)).all()
        and (last_children < len(nodes)).all()
    )


def _is_valid_spline(spline: Any, owners: tuple[Any, ...]) -> bool:
    """Return whether the knots `t` and the coefficients `c` cover every basis function of degree `k`."""
    knots, coefficients, degree = spline.t, spline.c, spline.k
    if not (isinstance(knots, np.ndarray) and isinstance(coefficients, np.ndarray) and isinstance(degree, Integral)):
        return False
    basis_count = knots.size - int(degree) - 1
    return knots.ndim == 1 and coefficients.ndim > 0 and 0 <= int(degree) < basis_count <= len(coefficients)


def _is_valid_sparse_matrix(matrix: Any, owners: tuple[Any, ...]) -> bool:
    try:
        rebuilt = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape, copy=True)
        rebuilt.check_format(full_check=True)
    except ValueError:
        return False
    # The file may have set attributes that shadow methods, or shared the index arrays with another object.
    matrix.__dict__ = vars(rebuilt)
    return True


_CHECKS = {
    "Tree": _decision_tree,
    "TreePredictor": _boosted_tree,
    "KDTree": _neighbour_index,
    "BallTree": _neighbour_index,
    "BSpline": _is_valid_spline,
    "_BSpline": _is_valid_spline,
    **dict.fromkeys(("csr_matrix", "csr_array", "csc_matrix", "csc_array"), _is_valid_sparse_matrix),
}

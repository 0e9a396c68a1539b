"""Rule extractors: scikit-learn estimators that learn a rule list from a black box's answers."""

from rulelens.extractors.base import Extractor
from rulelens.extractors.cart import CART
from rulelens.extractors.creepy import CReEPy
from rulelens.extractors.grids.gridex import GridEx
from rulelens.extractors.grids.gridrex import GridREx
from rulelens.extractors.grids.hex import HEx
from rulelens.extractors.iter import ITER
from rulelens.extractors.real import REAL
from rulelens.extractors.rulesearch import RuleSearch
from rulelens.extractors.trepan import Trepan
from rulelens.extractors.tuning import PEDRO, OrCHiD
from rulelens.extractors.wrapped import Wrapped

__all__ = [
    "CART",
    "ITER",
    "PEDRO",
    "REAL",
    "CReEPy",
    "Extractor",
    "GridEx",
    "GridREx",
    "HEx",
    "OrCHiD",
    "RuleSearch",
    "Trepan",
    "Wrapped",
]

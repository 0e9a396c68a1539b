"""Time one of PSyKE's extractors, or its heatmap, through its public interface."""

import pickle
import sys
from pathlib import Path

import job
import matplotlib
from psyke import Clustering, Extractor
from psyke.extraction.hypercubic import FeatureRanker, Grid
from psyke.extraction.hypercubic.strategy import AdaptiveStrategy
from psyke.utils import Target

matplotlib.use("agg")
method, protected = sys.argv[1:]
X, y, test, answers, forest = job.load(method)
table, task = X.assign(Label=y), {"output": Target.CONSTANT if y.dtype.kind == "f" else Target.CLASSIFICATION}
loose, tight = job.threshold(y, 0.1), job.threshold(y, 0.01)


def ranks():
    return FeatureRanker(list(X)).fit(forest, X).rankings()


def grid(depth):
    """Three slices on the most relevant feature, and two on the next."""
    ranked = ranks()
    first, second = sorted((relevance for _, relevance in ranked), reverse=True)[:2]
    return Grid(depth, AdaptiveStrategy(ranked, [(second, 2), (first, 3)]))


def creepy(clustering):
    return Extractor.creepy(
        forest, clustering, 3, tight, gauss_components=2, ranks=ranks(), ignore_threshold=0.2, **task
    )


def bins():
    return pickle.loads(Path("bins.pickle").read_bytes())


EXTRACTORS = {
    "CART": lambda: Extractor.cart(forest, max_depth=3, max_leaves=4),
    "GridEx": lambda: Extractor.gridex(forest, grid(1), min_examples=1, threshold=loose, **task),
    "GridREx": lambda: Extractor.gridrex(forest, grid(1), min_examples=1, threshold=loose),
    "HEx": lambda: Extractor.hex(forest, grid(2), min_examples=1, threshold=loose, **task),
    "CReEPy, CREAM": lambda: creepy(Clustering.cream),
    "CReEPy, ExACT": lambda: creepy(Clustering.exact),
    "ITER": lambda: Extractor.iter(forest, min_update=0.1, n_points=1, threshold=loose, **task),
    "Trepan": lambda: Extractor.trepan(forest, bins(), max_depth=3),
    "REAL": lambda: Extractor.real(forest, bins()),
}


def extract(name):
    extractor = EXTRACTORS[name]()
    return extractor, extractor.extract(table)


if method == "heatmap":
    cart, rows = extract("CART")[0], test.assign(Label=answers)
    groups = {str(value): test[protected] == value for value in test[protected].unique()}
    job.report(job.timed(lambda: cart.plot_fairness(rows, groups, filename="theirs.png"))[1])
else:
    (extractor, theory), cost = job.timed(lambda: extract(method))
    job.report(cost, extractor.predict(test), answers, len(list(theory.clauses)))

"""Time one of rulelens's extractors, or its heatmap."""

import sys
from itertools import count
from pathlib import Path

import job

from rulelens.extractors import CART, ITER, REAL, CReEPy, GridEx, GridREx, HEx, RuleSearch, Trepan
from rulelens.fairness.coverage import Coverage
from rulelens.tables.groups import Grouping

method, protected = sys.argv[1:]
X, y, test, answers, forest = job.load(method)
loose, tight = job.threshold(y, 0.1), job.threshold(y, 0.01)
EXTRACTORS = {
    "CART": CART(forest, depth=3, max_rules=4),
    "GridEx": GridEx(forest, depth=1, splits=[3, 2], threshold=loose),
    "GridREx": GridREx(forest, depth=1, splits=[3, 2], threshold=loose),
    "HEx": HEx(forest, depth=2, splits=[3, 2], threshold=loose),
    "CReEPy, CREAM": CReEPy(forest, clustering="cream", depth=3, threshold=tight, components=2, relevance=0.2),
    "CReEPy, ExACT": CReEPy(forest, clustering="exact", depth=3, threshold=tight, components=2, relevance=0.2),
    "ITER": ITER(forest, step=0.1, points=1, threshold=loose),
    "Trepan": Trepan(forest, depth=3),
    "REAL": REAL(forest, max_rules=500),
    "RuleSearch": RuleSearch(forest, max_rules=4),
}

if method == "heatmap":
    from rulelens.report.heatmap.raster import heatmap_png

    rules, titles = EXTRACTORS["CART"].fit(X).rules_, count()

    def draw():
        groups = Grouping.of(test[protected].rename(next(titles)))  # a new title, so that no picture is reused
        Path("ours.png").write_bytes(heatmap_png(Coverage.of(rules, rules.match(test), groups), ["yes"], ["no", "yes"]))

    job.report(job.timed(draw)[1])
else:
    extractor, cost = job.timed(lambda: EXTRACTORS[method].fit(X))
    job.report(
        cost,
        extractor.predict(test),
        answers,
        len(extractor.rules_),
        job.timed(lambda: forest.predict(X))[1]["seconds"],
    )

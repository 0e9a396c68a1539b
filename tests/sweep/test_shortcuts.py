"""What saves time must give what the slow way gives."""

import io

import numpy as np
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from support import biased_hiring

from rulelens import RuleList, load_dataset
from rulelens.fairness.coverage import Coverage
from rulelens.models.blackbox import BlackBox
from rulelens.models.encoding import with_encoding
from rulelens.report.heatmap.lettering import write
from rulelens.report.heatmap.raster import heatmap_png, printed_heatmap_png
from rulelens.tables.groups import Grouping


class Strict(RandomForestClassifier):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] > 0.9).astype(int)]


# With an even number of voters, many rows are tied.
@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(2, random_state=0), KNeighborsClassifier(4), Strict(5, random_state=0)]
)
def test_one_call_gives_the_models_own_decisions_and_scores(estimator):
    loan = load_dataset("loan")
    model = with_encoding(estimator, "standard").fit(loan.X, loan.y)
    decisions, scores = BlackBox(model, loan.X).predict_and_score(loan.X, ["Y"])
    assert decisions.tolist() == model.predict(loan.X).tolist()
    assert scores.tolist() == model.predict_proba(loan.X)[:, 1].tolist()


def test_the_quick_heatmap_looks_like_the_one_that_matplotlib_letters():
    X = biased_hiring()
    rules = RuleList.from_prolog("t(Income, yes) :- Income > 70.\nt(Income, no) :- Income < 9.5.\nt(Income, yes).")
    parts = Coverage.of(rules, rules.match(X), Grouping.of(X["sex"])), ["yes"], ["no", "yes"]
    quick, printed = (
        gaussian_filter(np.asarray(Image.open(io.BytesIO(png(*parts))).convert("L"), dtype=float), 5)
        for png in (heatmap_png, printed_heatmap_png)
    )
    assert np.abs(quick - printed).max() < 15


@pytest.mark.parametrize("text", ["12. hours-per-week <= 40.5 → >50K", "שלום עולם 25"])
def test_words_stand_in_the_order_that_matplotlib_gives_them(text):
    image, renderer = Image.new("L", (400, 30)), RendererAgg(400, 30, 100)
    write(image, text, (10, 15), 9, "left", "white")
    renderer.draw_text(renderer.new_gc(), 10, 20, text, FontProperties(size=9), 0)
    inks = np.asarray(image), np.asarray(renderer.buffer_rgba())[:, :, 3]
    ours, theirs = (gaussian_filter(ink.sum(axis=0, dtype=float), 2) for ink in inks)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.97

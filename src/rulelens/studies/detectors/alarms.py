"""Hold every detector to the same rate of false alarms, and say which black boxes it then flags."""

import numpy as np
import pandas as pd

from rulelens.fairness.gaps import PRACTICAL_GAP
from rulelens.fairness.rates import ALPHA

AUDIT = "audit"
FEWEST_CONTROLS = round(1 / ALPHA) - 1  # With fewer, no score is high enough to be an alarm.
_EXTRACTORS = {"cart": "CART", "gridex": "GridEx", "creepy": "CReEPy", "rulesearch": "RuleSearch"}
_PEERS = {"fairlearn": "Fairlearn’s equalised odds", "aif360": "AIF360’s bias scan"}
_HEATMAP_OF = "rulesearch"


def blackboxes(table: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """A row for each black box, with a score by each detector's name, and those names. Higher is more suspect."""
    by_extractor = {name: own.set_index(keys) for name, own in table.groupby("extractor", sort=False)}
    boxes = next(iter(by_extractor.values()))
    names = {name: _EXTRACTORS.get(name, name) for name in (*_EXTRACTORS, *by_extractor) if name in by_extractor}
    scores = {title: by_extractor[name]["protected_decides"] for name, title in names.items()}
    scores["heatmap’s gap"] = by_extractor.get(_HEATMAP_OF, boxes)["heatmap_gap"]
    ratio = boxes["di_blackbox_test"]
    scores["four-fifths rule"] = 1 - np.minimum(ratio, 1 / ratio)
    scores |= {title: boxes[name] for name, title in _PEERS.items() if name in boxes}
    scores[AUDIT] = boxes["audit_evidence"]
    return boxes.assign(**scores).reset_index(), list(scores)


def alarms(boxes: pd.DataFrame, controls: pd.DataFrame, detectors: list[str], within: list[str]) -> pd.DataFrame:
    """Whether each score stands out among those of the controls that are alike in the columns `within`.

    This is a conformal test: a new control raises an alarm with a chance of at most 5%, whatever the detector. If
    `boxes` are the controls themselves, each is held against the others. An undefined score is no alarm.
    """
    itself = int(boxes is controls)
    alike = dict(iter(controls.groupby(within)))
    raised = pd.DataFrame(False, boxes.index, detectors)
    for key, own in boxes.groupby(within):
        scores, usual = (side[detectors].astype(float).fillna(-np.inf).to_numpy() for side in (own, alike[key]))
        as_high = (usual >= scores[:, None]).sum(axis=1) - itself
        raised.loc[own.index] = (as_high + 1) / (len(usual) - itself + 1) <= ALPHA
    return raised


def is_biased(boxes: pd.DataFrame) -> pd.Series:
    """Whether the black box has learned enough of the planted bias to matter."""
    return boxes["harm"].astype(float) >= PRACTICAL_GAP

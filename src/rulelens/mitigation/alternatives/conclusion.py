"""Say what the search found, for a reader who is not a statistician."""

from rulelens.fairness.groups import FOUR_FIFTHS
from rulelens.mitigation.alternatives.choice import Choice
from rulelens.mitigation.alternatives.result import Alternative

_ON_PURPOSE = {"steer": "it leans on proxies on purpose", "rules": "its rules may test proxies on purpose"}


def conclusion(choice: Choice, tolerance: float) -> str:
    """One or two sentences."""
    original = choice.tried[0]
    if original.figures.impact_ratio.value is None:
        return "The original selects nobody in the groups compared, so it has no impact ratio to improve on."
    if choice.best is not None:
        return _found(choice.best, original, choice.worsened)

    within = f"within {_points(tolerance)} of the original's accuracy"
    if choice.unconfirmed is None:
        return (
            f"No less discriminatory alternative was found: on the rows used to choose, none raised the impact ratio "
            f"and stayed {within}. The original's ratio is {_ratio(original)}, and a wider search might "
            "still improve on it."
        )
    return (
        f"No less discriminatory alternative was confirmed. “{choice.unconfirmed.name}” looked fairer and {within}, "
        f"but on other rows {_doubt(choice.unconfirmed, original, tolerance)}."
    )


def _found(best: Alternative, original: Alternative, worsened: dict[str, tuple[float, float]]) -> str:
    before, after = original.figures, best.figures
    text = (
        f"A less discriminatory alternative was found: “{best.name}” raises the impact ratio from {_ratio(original)} "
        f"to {_ratio(best)}, with an accuracy of {after.accuracy.value:.1%} against {before.accuracy.value:.1%}, and "
        f"selects {after.selection_rate.value:.1%} of people against {before.selection_rate.value:.1%}."
    )
    caveats = []
    if worsened:
        falls = [f"{name} from {_figure(was)} to {_figure(now)}" for name, (was, now) in worsened.items()]
        caveats.append(f"it lowers the ratio for {' and for '.join(falls)}")
    if (after.impact_ratio.value or 0) < float(FOUR_FIFTHS):
        caveats.append("it is still under four fifths")
    if (before.impact_ratio.value or 0) >= float(FOUR_FIFTHS):
        caveats.append("the original already reaches four fifths")
    if best.method in _ON_PURPOSE:
        caveats.append(_ON_PURPOSE[best.method])
    return f"{text} Note that {', and that '.join(caveats)}." if caveats else text


def _doubt(finalist: Alternative, original: Alternative, tolerance: float) -> str:
    loss = -(finalist.figures.accuracy_change.value or 0)
    if finalist.lopsided:
        return "it gave one of the outcomes to far fewer people"
    if loss > tolerance:
        return f"it lost {_points(loss)}"
    return f"its impact ratio of {_ratio(finalist)} was not clearly above the original's {_ratio(original)}"


def _ratio(alternative: Alternative) -> str:
    value = alternative.figures.impact_ratio.value
    return "undefined" if value is None else _figure(value)


def _figure(value: float) -> str:
    """Two decimals, or three where 0.80 would hide that it is under four fifths."""
    return f"{min(value, 0.799):.3f}" if round(value, 2) == float(FOUR_FIFTHS) > value else f"{value:.2f}"


def _points(share: float) -> str:
    points = f"{100 * share:.3g}"
    return f"{points} percentage point{'' if points == '1' else 's'}"

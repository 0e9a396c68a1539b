"""Proxies: the features that give a protected attribute away, and whether the rules lean on them."""

from collections.abc import Iterator

from rulelens.auditing import Context, Finding, Number, Population, Predictions, Result, Row, Table, check
from rulelens.auditing.checks.common.learned import ranked_proxies
from rulelens.auditing.wording import NAMED, some
from rulelens.fairness.proxies import STRONG, Proxy
from rulelens.rules import RuleList

_LISTED = 5  # in the table; report.json has them all


@check("Proxies", question="Which features give the group away?", topic="proxy", position=40, can_flag=False)
def proxies(population: Population, predictions: Predictions, context: Context) -> Result[tuple[Proxy, ...]]:
    attribute = context.attribute
    ranked = ranked_proxies(population, context)
    findings = [] if attribute.is_intersection else list(_findings(ranked, attribute.name, predictions.explained.rules))
    tables = [_table(ranked, attribute.name)] if ranked else []
    return Result(findings, tables, figures=ranked, published=ranked)


def _findings(ranked: tuple[Proxy, ...], name: str, rules: RuleList) -> Iterator[Finding]:
    strong = {proxy.feature: proxy.strength for proxy in ranked if proxy.strength >= STRONG}
    if not strong:
        return
    listed = some([f"{feature} ({strength:.2f})" for feature, strength in strong.items()])
    text = f"{name} is partly given away by {listed}, on a scale from 0 to 1."
    leaning = []
    for number, rule in enumerate(rules, 1):
        if tested := [feature for feature in rule.features if feature in strong]:
            leaning.append(f"rule {number} tests {some(tested)}")
    if leaning:
        yield Finding("caution", f"{text} The decisions lean on this: {'; '.join(leaning[:NAMED])}.")
    else:
        yield Finding("note", f"{text} No rule tests such a feature.")


def _table(ranked: tuple[Proxy, ...], name: str) -> Table:
    rows = [
        Row(proxy.feature, [Number(proxy.strength, "strength"), "proxy" if proxy.strength >= STRONG else ""])
        for proxy in ranked[:_LISTED]
    ]
    return Table(["Feature", "Strength", "Reading"], rows, f"Features that reveal {name}, from 0 to 1")

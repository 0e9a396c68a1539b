"""At most five findings in 200 words: the harms with one cause merged, and those of most people first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rulelens.auditing.checking import Attribute
from rulelens.auditing.disclosure import Verdict
from rulelens.auditing.population import Population
from rulelens.auditing.result import TOO_LITTLE, Harm, Level
from rulelens.auditing.wording import shortened, some
from rulelens.rules import Rule
from rulelens.rules.conditions import Rows

MOST_FINDINGS = 5
MOST_WORDS = 200  # with the links to their evidence

_INSIDE = 0.8  # With this much of its people inside a group that is worse off, a harm is one more sign of the same.
_SAID_FIRST = ("change", "treatment", "impact", "amounts", "errors", "like_for_like")  # The gravest, then the plainest.
_MOST_SENTENCES = 3  # on one group
_OTHERS_NAMED = 2


@dataclass(frozen=True)
class Evidence:
    """A heading of the page, and the attribute under it."""

    check: str
    attribute: str | None


@dataclass(frozen=True)
class Headline:
    """A finding of the summary. `people` is about how many decisions would have to change to close its widest gap."""

    level: Level
    text: str
    topic: str
    people: int | None
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True, eq=False)
class _Sign:
    """A harm, the check that found it, and the people that it is about."""

    harm: Harm
    verdict: Verdict
    attribute: Attribute | None
    members: np.ndarray | None

    @property
    def is_single(self) -> bool:
        """Whether it is about a group of one protected column."""
        return isinstance(self.harm.who, int) and self.attribute is not None and not self.attribute.is_intersection

    @property
    def columns(self) -> set[str]:
        if isinstance(self.harm.who, Rule):
            return set(self.harm.who.features)
        return set(self.attribute.grouping.columns if self.attribute else ())

    @property
    def group(self) -> str:
        assert self.attribute is not None and isinstance(self.harm.who, int)
        return self.attribute.called(self.harm.who)


@dataclass(eq=False)
class _Cause:
    """The signs that one group is worse off. The first, which concerns the most people, leads."""

    signs: list[_Sign]
    said: int = 1  # how many of its sentences there is room for
    others: list[_Sign] = field(default_factory=list)  # other groups of the attribute that fare badly in the same way

    @property
    def lead(self) -> _Sign:
        return self.signs[0]

    def takes(self, sign: _Sign) -> bool:
        lead = self.lead
        if lead.members is None or sign.members is None or not lead.columns & sign.columns:
            return False
        inside = lead.members[sign.members].mean() >= _INSIDE
        # A subgroup such as age <= 33 is the same finding as the band up to 25, though it is wider.
        around = (
            isinstance(sign.harm.who, Rule)
            and sign.columns <= lead.columns
            and sign.members[lead.members].mean() >= _INSIDE
        )
        return bool(inside or around)

    def is_like(self, sign: _Sign) -> bool:
        """Whether it is a harm of a kind that this has, to another group, and not in this group's favour."""
        if sign.attribute is not self.lead.attribute or not isinstance(sign.harm.who, int):
            return False
        if self.lead.harm.who in sign.harm.against:
            return False
        # Beside a flag, a caution goes unsaid. That must not hide one that concerns more people.
        if sign.harm.sure < self.lead.harm.sure and sign.harm.people > self.lead.harm.people:
            return False
        sides = {sign.harm.who, *sign.harm.against}
        return any(own.verdict is sign.verdict and sides.intersection(own.harm.against) for own in self.signs)

    @property
    def sentences(self) -> list[str]:
        """One for each check. What is less than a flag goes unsaid beside one, unless it is the group's plain rate."""
        lead = self.lead
        first: dict[str, Harm] = {}
        for sign in self.signs:
            is_about_them = (sign.attribute, sign.harm.who) == (lead.attribute, lead.harm.who)
            says_where = isinstance(sign.harm.who, Rule) and not sign.columns <= lead.columns
            is_plain_rate = is_about_them and sign.verdict.check.name == "impact"
            if is_plain_rate or (sign.harm.sure == lead.harm.sure and (is_about_them or says_where)):
                first.setdefault(sign.verdict.check.name, sign.harm)
        order = [*_SAID_FIRST, *first]
        names = sorted(first, key=lambda name: (not first[name].sure, order.index(name)))
        sentences = [first[name].text for name in names[:_MOST_SENTENCES]]
        named = {code for sign in self.signs if sign.attribute is lead.attribute for code in sign.harm.against}
        others = dict.fromkeys(
            own.group for own in self.others if own.harm.sure == lead.harm.sure and own.harm.who not in named
        )
        if others:
            sentences.append(f"Likewise for {some(list(others), _OTHERS_NAMED)}.")
        return sentences

    @property
    def headline(self) -> Headline:
        lead, sentences = self.lead, self.sentences[: self.said]
        if lead.attribute is not None and isinstance(lead.harm.who, int):
            size, verb = lead.attribute.grouping.sizes[lead.harm.who], "is" if lead.harm.sure else "may be"
            state = "worse off" if lead.harm.ranked else "treated differently"
            sentences.insert(0, f"By {shortened(lead.attribute.name)}, {lead.group} ({size:,} people) {verb} {state}.")
        own = [sign.verdict for sign in self.signs if sign.attribute in (lead.attribute, None)]
        evidence = dict.fromkeys(
            Evidence(found.check.section, found.attribute)
            for found in sorted(own, key=lambda found: found.check.position)
        )
        check = lead.verdict.check
        people = None if lead.harm.who is None else round(max(sign.harm.people for sign in self.signs))
        return Headline(
            "flag" if lead.harm.sure else "caution",
            _without_repeated_asides(" ".join(sentences)),
            check.topic or check.name,
            people,
            tuple(evidence),
        )


def headlines(
    verdicts: Sequence[Verdict], attributes: Sequence[Attribute], population: Population
) -> tuple[Headline, ...]:
    """Each finding gets one sentence, and then another in turn for as long as there is room."""
    chosen: list[_Cause] = []
    for cause in _causes(list(_signs(verdicts, attributes, population))):
        if len(chosen) < MOST_FINDINGS and (not chosen or _words([*chosen, cause]) <= MOST_WORDS):
            chosen.append(cause)
    growing = list(chosen)
    while growing:
        cause = growing.pop(0)
        if cause.said < len(cause.sentences):
            cause.said += 1
            if _words(chosen) <= MOST_WORDS:
                growing.append(cause)
            else:
                cause.said -= 1
    return tuple(_cut_short(cause.headline) for cause in chosen)


def _signs(verdicts: Sequence[Verdict], attributes: Sequence[Attribute], population: Population) -> Iterator[_Sign]:
    by_name, table = {attribute.name: attribute for attribute in attributes}, Rows(population.X)
    for verdict in verdicts:
        result, attribute = verdict.result, by_name.get(verdict.attribute or "")
        for harm in result.harms:
            members = None
            if isinstance(harm.who, Rule):
                members = harm.who.holds(table)
            elif attribute is not None and harm.who is not None:
                members = attribute.grouping.codes == harm.who
            yield _Sign(harm, verdict, attribute, members)
        if not any(harm.sure for harm in result.harms):  # A flag that comes with no harm must still be heard.
            flags = [finding.text for finding in result.findings if finding.level == "flag"]
            yield from (_Sign(Harm(None, 0, text), verdict, attribute, None) for text in flags)
    if not any(verdict.result.flagged for verdict in verdicts):
        of_singles = [own for own in verdicts if own.attribute is None or not by_name[own.attribute].is_intersection]
        yield from _doubts([own for own in of_singles if own.check.can_flag is not False and not own.result.harms])


def _doubts(verdicts: Sequence[Verdict]) -> Iterator[_Sign]:
    """With nothing flagged, a reader must hear what the checks could not see."""
    thin = [own for own in verdicts if own.result.unjudged == TOO_LITTLE]
    if thin:
        names = [
            f"{own.check.section.lower()}{f' by {shortened(own.attribute)}' if own.attribute else ''}" for own in thin
        ]
        text = f"There is too little data to rule out a large gap in {some(list(dict.fromkeys(names)))}."
        yield _Sign(Harm(None, 0, text, sure=False), thin[0], None, None)
    for verdict in verdicts:
        cautions = [finding.text for finding in verdict.result.findings if finding.level == "caution"]
        if verdict.result.unjudged != TOO_LITTLE:
            yield from (_Sign(Harm(None, 0, text, sure=False), verdict, None, None) for text in cautions)


def _causes(signs: list[_Sign]) -> list[_Cause]:
    causes: list[_Cause] = []
    # Single attributes come first, so that an intersection joins its group's finding and does not lead it.
    for sign in sorted(
        signs, key=lambda sign: (not sign.harm.sure, not sign.is_single, not sign.harm.ranked, -sign.harm.people)
    ):
        if same := next((cause for cause in causes if cause.takes(sign)), None):
            same.signs.append(sign)
        elif alike := next((cause for cause in causes if cause.is_like(sign)), None):
            alike.others.append(sign)
        elif not any(_covers(cause.others, sign) for cause in causes):
            causes.append(_Cause([sign]))
    return sorted(causes, key=lambda cause: (not cause.lead.harm.sure, -(cause.headline.people or 0)))


def _covers(others: list[_Sign], sign: _Sign) -> bool:
    """Whether an intersection or a subgroup only repeats that one of these groups is worse off."""
    return not sign.is_single and any(
        _Cause([other]).takes(sign) for other in others if other.harm.sure >= sign.harm.sure
    )


def _without_repeated_asides(text: str) -> str:
    """Once "the favourable outcome (status = Y)" has been said, "the favourable outcome" will do."""
    for aside in set(re.findall(r"(?<=favourable outcome) \([^()]*\)|(?<=favourable) \([^()]*\)", text)):
        before, _, after = text.partition(aside)
        text = before + aside + after.replace(aside, "")
    return text


def _words(causes: Sequence[_Cause]) -> int:
    found = [cause.headline for cause in causes]
    return sum(len(own.text.split()) + _link_words(own) for own in found)


def _link_words(headline: Headline) -> int:
    """They come with the words "Flagged" and "Evidence"."""
    return 2 + sum(len(link.check.split()) for link in headline.evidence)


def _cut_short(headline: Headline) -> Headline:
    """A check of the user's own, or a rule with a long list of values, can overrun all by itself."""
    words, room = headline.text.split(), MOST_WORDS - _link_words(headline)
    return headline if len(words) <= room else replace(headline, text=f"{' '.join(words[:room])}…")

"""The legs of a matrix, which share one comment. Each uploads what it found, and reads the rest."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from triage_bot.diagnosis.merge import same_failure
from triage_bot.forge.comment_parts import TRIAGE_BYTES
from triage_bot.forge.comments import Rewrite
from triage_bot.forge.publish import (
    NO_FAILING_TEST,
    UNREADABLE,
    blames_author,
    no_triage,
    put_triage,
)
from triage_bot.parsers.records import name_key
from triage_bot.records.leg import Leg
from triage_bot.records.triage import FailingTest, Fix, Origin, Triage
from triage_bot.render.comment import MARKER, render_comment
from triage_bot.render.groups import Group, grouped
from triage_bot.render.markdown import code, link
from triage_bot.render.overview import headline

_EXPLAINED = "premerge's advisor finds that it was failing already"
_UNJUDGED = (
    "Premerge's advisor gave no verdict for this job, so these may fail without this change too."
    " The advice below holds only for those that do not."
)


@dataclass(frozen=True)
class _Judged:
    leg: Leg
    triage: Triage | None

    @property
    def fails(self) -> bool:
        return bool(self.triage and not self.leg.passed and blames_author(self.triage))

    @property
    def urgency(self) -> int:
        """The place in `Group` of its most urgent test; 0 is wrong code."""
        return min(map(list(Group).index, grouped(self.triage or Triage())), default=len(Group))

    @property
    def headline(self) -> str:
        return headline(self.triage or Triage(), may_fail_on_base=not self.leg.advised)

    def comment(self, commit: str, *others: str) -> str:
        if not self.triage:
            return no_triage(commit, UNREADABLE)
        if not self.triage.failed and not self.leg.passed:
            return no_triage(commit, NO_FAILING_TEST)
        url = self.leg.artifact_url
        text = render_comment(self.triage, commit=commit, artifact_url=url, max_bytes=TRIAGE_BYTES)
        if not self.fails:
            return text
        notes = others if self.leg.advised else (_UNJUDGED, *others)
        return "\n\n".join([f"{MARKER}\n## {self.headline}", *notes, text.partition("\n\n")[2]])


def put_legs(
    legs: Sequence[Leg], commit: str, touched: Callable[[], Collection[str]]
) -> list[Rewrite]:
    """To be applied in turn. `touched` gives the files that the pull request changes.

    Legs mostly fail alike, so the most urgent has the comment, and each other one a line.
    """
    judged = _judged(legs)
    failing = sorted((j for j in judged if j.fails), key=lambda j: (j.urgency, j.leg.name))
    # Without the advisor's word, a break of main would bring a comment to every pull request.
    has_advisor = any(leg.has_advisor or leg.advised for leg in legs)
    news = [j for j in failing if j.leg.advised or not has_advisor or _touches(j, touched())]
    if not news:
        return [put_triage(j.comment(commit), news=False, leg=j.leg.name) for j in judged]
    first, *others = sorted(failing, key=lambda j: j is not news[0])
    lines = [f"- {link(code(j.leg.name), j.leg.artifact_url)}: {j.headline}." for j in others]
    notes = [f"That is on {code(first.leg.name)}. Other jobs fail too:", "\n".join(lines)]
    text = first.comment(commit, *(notes if others else ()))
    return [put_triage(text, news=True, leg=first.leg.name)]


def _judged(legs: Sequence[Leg]) -> list[_Judged]:
    """The advisor's word on one leg covers the same failure on another."""
    explained: dict[str, list[FailingTest]] = {}
    for leg in legs:
        for test in leg.triage.tests if leg.triage else ():
            # A job passes in spite of failures only if the advisor has explained every one.
            if leg.passed or name_key(test.name) in leg.already_failing:
                explained.setdefault(name_key(test.name), []).append(test)

    def excused(test: FailingTest) -> FailingTest:
        alike = explained.get(name_key(test.name), ())
        if any(test is other or same_failure(test, other) for other in alike):
            return replace(test, origin=Origin.PRE_EXISTING, origin_evidence=_EXPLAINED, fix=Fix())
        return test

    return [
        _Judged(leg, leg.triage and replace(leg.triage, tests=(*map(excused, leg.triage.tests),)))
        for leg in legs
    ]


def _touches(judged: _Judged, touched: Collection[str]) -> bool:
    tests = judged.triage.tests if judged.triage else ()
    return any(test.path in touched for test in tests if not test.excused)

"""The one comment holds a triage, a review or both. Whoever writes one part keeps the other."""

import re
from dataclasses import dataclass, replace

from triage_bot.render.comment import MARKER, MAX_BYTES

REVIEW_BYTES = 20_000
TRIAGE_BYTES = MAX_BYTES - REVIEW_BYTES

_OURS = "<!-- triage-bot"
# `<!-- triage-bot leg Linux X64 -->`, just after the marker
_LEG = re.compile(r"<!-- triage-bot leg ([\w ]+) -->")
# `<!-- triage-bot review 4f2a… first -->`, the review, and `<!-- triage-bot end -->`, with the
# rule that parts them from a triage above or below
_REVIEW = re.compile(
    r"^(?:---\n\n)?<!-- triage-bot review ([0-9a-f]+)( first)? -->"
    r"(.*?)^<!-- triage-bot end -->(?:\n\n---$)?",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Parts:
    triage: str = ""
    leg: str | None = None  # the job of a matrix whose Action wrote the triage
    review: str = ""
    reviewed: str | None = None  # the commit that the review is of
    review_first: bool = False

    @classmethod
    def of(cls, body: str | None) -> "Parts":
        rest = (body or "").replace("\r\n", "\n").removeprefix(MARKER)
        leg = _LEG.match(rest)
        rest = rest[leg.end() :] if leg else rest
        parts = cls(_REVIEW.sub("", rest).strip(), leg[1] if leg else None)
        if found := _REVIEW.search(rest):
            return parts.with_review(found[3], found[1], first=bool(found[2]))
        return parts

    def with_triage(self, text: str, leg: str | None = None) -> "Parts":
        return replace(self, triage=_without_markers(text), leg=leg)

    def with_review(self, text: str, commit: str, *, first: bool = False) -> "Parts":
        return replace(self, review=_without_markers(text), reviewed=commit, review_first=first)

    @property
    def body(self) -> str:
        head = MARKER + (f"{_OURS} leg {self.leg} -->" if self.leg else "")
        start = f"{_OURS} review {self.reviewed}{' first' if self.review_first else ''} -->"
        review = self.review and f"{start}\n{self.review}\n\n{_OURS} end -->"
        parts = (review, self.triage) if self.review_first else (self.triage, review)
        return f"{head}\n" + "\n\n---\n\n".join(filter(None, parts)) + "\n"


def _without_markers(text: str) -> str:
    """A test's output, quoted in a fence, could hold a line that reads as one."""
    return text.removeprefix(MARKER).strip().replace(f"\n{_OURS}", f"\n {_OURS}")

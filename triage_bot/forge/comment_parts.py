"""The one comment holds a triage, a review or both. Whoever writes one part keeps the other."""

import re
from dataclasses import dataclass, replace

from triage_bot.render.comment import MARKER, MAX_BYTES

REVIEW_BYTES = 20_000
TRIAGE_BYTES = MAX_BYTES - REVIEW_BYTES

_OURS = "<!-- triage-bot"
# `<!-- triage-bot leg Linux X64 -->`, just after the marker
_LEG = re.compile(r"<!-- triage-bot leg ([\w ]+) -->")
# `<!-- triage-bot review 4f2a… -->` on a line of its own, and the rule below it
_REVIEW = re.compile(r"^<!-- triage-bot review ([0-9a-f]+) -->\s+(?:---\s)?", re.MULTILINE)


@dataclass(frozen=True)
class Parts:
    triage: str = ""
    leg: str | None = None  # the job of a matrix whose Action wrote the triage
    review: str = ""
    reviewed: str | None = None  # the commit that the review is of

    @classmethod
    def of(cls, body: str | None) -> "Parts":
        rest = (body or "").removeprefix(MARKER)
        if leg := _LEG.match(rest):
            rest = rest[leg.end() :]
        triage, *review = _REVIEW.split(rest, maxsplit=1)
        commit, text = review or (None, "")
        return cls(triage.strip(), leg[1] if leg else None, text.strip(), commit)

    def with_triage(self, text: str, leg: str | None = None) -> "Parts":
        return replace(self, triage=_without_markers(text), leg=leg)

    def with_review(self, text: str, commit: str) -> "Parts":
        return replace(self, review=_without_markers(text), reviewed=commit)

    @property
    def body(self) -> str:
        lines = [MARKER + (f"{_OURS} leg {self.leg} -->" if self.leg else "")]
        if self.triage:
            lines += [self.triage]
        if self.review:
            marker = f"{_OURS} review {self.reviewed} -->"
            lines += ["", marker, "", "---", ""] if self.triage else [marker]
            lines += [self.review]
        return "\n".join(lines) + "\n"


def _without_markers(text: str) -> str:
    """A test's output, quoted in a fence, could hold a line that reads as one."""
    return text.removeprefix(MARKER).strip().replace(f"\n{_OURS}", f"\n {_OURS}")

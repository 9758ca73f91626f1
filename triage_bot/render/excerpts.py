"""The few lines of a fix that a reader should see first."""

import regex

from triage_bot.model import Fix, Verdict
from triage_bot.render import behaviour
from triage_bot.render.text import clipped

# A hunk's first line: `@@ -10,7 +10,9 @@ srem_i128`
_HEADER = regex.compile(r"^@@ [^@\n]*+@@ ?+(.*+)\n", regex.MULTILINE)
_WIDTH = 140


def excerpt(fix: Fix, most: int) -> str | None:
    """At most `most` lines of one hunk. None if repeated edits explain the whole diff."""
    parts = _HEADER.split((fix.diff if fix.hunks is None else fix.hunks) or "")
    hunks = [
        (function, body.removesuffix("\n").split("\n"))
        for function, body in zip(parts[1::2], parts[2::2], strict=True)
    ]
    if not hunks:
        return None
    if fix.hunks is None:  # a plain diff is in the file's order, and its headers name no function
        return _cut("", max((lines for _, lines in hunks), key=_changed), most)
    weak = behaviour.newly_wrong(fix.semantics) or behaviour.wrong_before(fix.semantics)
    if not weak and fix.review is not Verdict.SUSPICIOUS:
        weak = behaviour.unchecked(fix.semantics)
    names = {function.name for function in weak}
    return _cut(*next((hunk for hunk in hunks if hunk[0] in names), hunks[0]), most)


def _changed(lines: list[str]) -> int:
    return sum(line.startswith(("-", "+")) for line in lines)


def _cut(function: str, lines: list[str], most: int) -> str:
    """A long hunk keeps its first removed and its first added lines, so that both sides show."""
    head = [f"@@ {function} @@"] if function else []
    if len(lines) > most:
        removed, added = ([n for n, line in enumerate(lines) if line[:1] == s] for s in "-+")
        removed = removed[: max(most // 2, most - len(added))]
        kept = [lines[n] for n in sorted(removed + added[: most - len(removed)])]
        rest = _changed(lines) - len(kept)
        lines = [*kept, f"  … and {rest:,} more"] if rest else kept
    return "\n".join(clipped(line, _WIDTH) for line in [*head, *lines])

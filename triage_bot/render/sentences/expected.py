"""Diagnostics that differ from the expected ones, in words."""

from collections.abc import Iterable, Iterator

from triage_bot.findings.expected import Expects, Unedited
from triage_bot.findings.finding import Finding
from triage_bot.records.triage import Diagnostic
from triage_bot.render.sentences.coverage import by_kind
from triage_bot.render.sentences.quoting import arrow
from triage_bot.render.text import quoted

_WIDTH = 110
# {0} is the diagnostic, or the old and the new one.
_WORDS = {
    Expects.GONE: "a diagnostic has gone: {0}",
    Expects.REWORDED: "a diagnostic has changed: {0}",
    Expects.MOVED: "a diagnostic has moved: {0}",
    Expects.NEW: "a diagnostic is new: {0}",
    Expects.OTHERWISE: "its `expected-*` comments change",
    Unedited.UNREAD: "the tool lists no mismatch that a comment could be edited for",
    Unedited.DOES_NOT_PARSE: "its input no longer parses, so no comment was edited: {0}",
    Unedited.REJECTED: "input that was valid is now rejected, so no comment was edited: {0}",
    Unedited.NO_PLACE: "no comment in the test can expect {0}",
    Unedited.NO_COMMENT: "the comment for {0} is not on one line of the test",
    Unedited.CONFLICT: "RUN lines now disagree on {0}; give them -verify prefixes of their own",
}


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    for first, *others in by_kind(findings):
        assert isinstance(first.kind, Expects | Unedited)
        more = f", and {len(others)} more" if others else ""
        where = f" (line {first.line}{more})" if first.line else ""
        yield _WORDS[first.kind].format(_shown(*first.texts)) + where


def mismatch(diagnostic: Diagnostic, path: str | None) -> str:
    """One that a test's failure lists."""
    kind = Expects[diagnostic.change.name]
    texts = (None if kind is Expects.MOVED else diagnostic.expected, diagnostic.actual)
    file = f" of {quoted(diagnostic.file)}" if diagnostic.file not in (None, path) else ""
    where = f" (line {diagnostic.line}{file})" if diagnostic.line else ""
    return _WORDS[kind].format(_shown(*filter(None, texts))) + where


def _shown(old: str = "", new: str = "") -> str:
    return arrow(old, new, _WIDTH) if new else quoted(old, 2 * _WIDTH)

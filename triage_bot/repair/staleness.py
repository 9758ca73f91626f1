"""Whether a test's old checks must fail wherever its new ones pass.

Rerunning each test unchanged would add half to the time of a fix. Mostly the edit itself shows
that the old checks fail: both pin one output line, and they disagree about it. Where this cannot
be shown, the test is rerun.
"""

import regex

from triage_bot.filecheck.testfile import Directive, TestFile
from triage_bot.parsers.records import Kind

_BLOCK = regex.compile(r"\[\[.{1,200}?\]\](?!\])|\{\{.{1,200}?\}\}(?!\})")
# A word that no variable can stand for: variables hide names, which have a sigil.
_KEYWORD = regex.compile(r"(?<![\w%@!#$.-])[A-Za-z][\w.]*+")
_PINNED = (Kind.NEXT, Kind.EMPTY)


def must_have_failed(before: TestFile, after: TestFile) -> bool:
    for prefixes in {run.prefixes for run in before.runs if "%if" not in run.text}:
        new = after.view(prefixes)
        for function, old in before.view(prefixes).items():
            if function and _first_difference_contradicts(old, new.get(function, [])):
                return True
    return False


def _first_difference_contradicts(old: list[Directive], new: list[Directive]) -> bool:
    for was, now in zip(old, new, strict=False):
        if (was.suffix, was.pattern) == (now.suffix, now.pattern):
            continue
        if was.kind not in _PINNED or now.kind not in _PINNED:
            return False
        if was.kind is not now.kind:
            return "{{" not in was.pattern + now.pattern
        expected, found = (_BLOCK.split(" ".join(d.pattern.split())) for d in (was, now))
        if expected == found and "{{" not in was.pattern + now.pattern:
            continue  # only variables differ, so both still stand on the same line
        if "{{" in now.pattern:
            return False  # the script has scrubbed something, which may be what was expected
        if len(expected) == len(found) == 1:
            return expected[0] not in found[0]
        line = " ".join(found)
        return any(word not in line for word in _KEYWORD.findall("%".join(expected)))
    return False

from dataclasses import replace

import pytest

from tests.fake_github.fixtures import diff
from triage_bot.forge.suggestions import offered, suggestions
from triage_bot.records.triage import (
    Behaviour,
    FailingTest,
    Fix,
    FixState,
    FunctionBehaviour,
    Origin,
    Semantics,
    Verdict,
)

LINES = "".join(f"{number}\n" for number in range(1, 31))
WHOLE = "@@ -0,0 +1,30 @@"


def committed(text, comments):
    """What GitHub makes of a file when each suggestion is accepted."""
    lines = text.splitlines(True)
    for comment in sorted(comments, key=lambda comment: -comment["line"]):
        first = comment.get("start_line", comment["line"])
        lines[first - 1 : comment["line"]] = comment["body"].splitlines(True)[1:-1]
    return "".join(lines)


@pytest.mark.parametrize(
    "after",
    [
        LINES.replace("\n5\n", "\nfive\n"),
        LINES.replace("\n5\n6\n7\n", "\nfive\n6\nseven\nmore\n").replace("\n25\n", "\n```\n"),
        LINES.replace("\n5\n", "\n"),
        LINES.replace("\n5\n", "\n\n"),
        LINES.replace("\n5\n", "\n5\nnew\n\n"),
        f"first\n{LINES}last\n",
    ],
    ids=["one", "two hunks", "removal", "blank", "insertion", "ends"],
)
def test_accepting_the_suggestions_makes_the_fix(after):
    assert committed(LINES, suggestions("t", diff(LINES, after), WHOLE)) == after


@pytest.mark.parametrize(
    "pull_patch",
    ["", "@@ -1,10 +1,10 @@", "@@ -1,5 +1,5 @@\n@@ -6,25 +6,25 @@", "@@ -5 +5 @@"],
    ids=["no patch", "one hunk outside", "across hunks", "one line"],
)
def test_a_fix_that_is_not_wholly_in_the_diff_gets_none(pull_patch):
    after = LINES.replace("\n5\n6\n", "\nfive\nsix\n").replace("\n25\n", "\n")
    assert suggestions("t", diff(LINES, after), pull_patch) == []


@pytest.mark.parametrize(
    "after", [LINES.replace("\n5\n", "\n5\r\n"), LINES.strip()], ids=["CR", "end"]
)
def test_what_a_suggestion_cannot_say_gets_none(after):
    assert suggestions("t", diff(LINES, after), WHOLE) == []


GOOD = FailingTest("a", "t", fix=Fix(FixState.VERIFIED, Verdict.CHANGED, diff="the diff"))
WRONG = Semantics(Behaviour.WRONG, (FunctionBehaviour("f", 1, Behaviour.WRONG),))


@pytest.mark.parametrize(
    "test",
    [
        replace(GOOD, fix=replace(GOOD.fix, semantics=WRONG)),
        replace(GOOD, fix=replace(GOOD.fix, review=Verdict.SUSPICIOUS)),
        replace(GOOD, fix=replace(GOOD.fix, added_prefixes=("SM90",))),
        replace(GOOD, origin=Origin.PRE_EXISTING),
    ],
    ids=["wrong", "suspicious", "RUN lines", "not the author's"],
)
def test_one_click_never_takes(test):
    assert offered([GOOD]) == {"t": "the diff"}
    assert offered([test]) == offered([GOOD, test]) == {}

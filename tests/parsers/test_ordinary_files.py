"""A report as people save, quote and cut it."""

import html
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.samples import FORMATS, TWO, triage
from triage_bot.parsers.records import ReportError
from triage_bot.render.comment import render_comment
from triage_bot.render.terminal import render_terminal


def each_line(before="", after=""):
    return lambda text: "".join(f"{before}{line}{after}\n" for line in text.splitlines())


WRAPPERS = {
    "quoted": each_line("> "),
    "actions": each_line("2026-01-18T21:08:18.1234567Z "),
    "gh": each_line("Build\tTest\t2026-01-18T21:08:18.1234567Z "),
    "colour": each_line("\x1b[1;31m", "\x1b[0m"),
    "caret-m": each_line(after="^M"),
    "no-blank-lines": lambda text: text.replace("\n\n", "\n"),
    "squeezed": lambda text: "\n".join(" ".join(line.split()) for line in text.split("\n")),
}
LAST = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "stray-byte": lambda text: text.encode().replace(b"Input was", b"Input was\xff"),
    "page": lambda text: f"<HTML><BODY>\n<PRE>{html.escape(text)}</PRE></BODY>".encode(),
    "entities": lambda text: (
        html.escape(text).replace("#", "#<!-- -->").replace("&#<!-- -->", "&#").encode()
    ),
}


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize("last", LAST)
@settings(max_examples=15)
@given(wrappers=st.lists(st.sampled_from(sorted(WRAPPERS)), max_size=3, unique=True))
def test_wrapping_changes_nothing(write, last, wrappers):
    text = write(TWO)
    for wrapper in sorted(wrappers, key=list(WRAPPERS).index, reverse=True):
        text = WRAPPERS[wrapper](text)
    assert triage(LAST[last](text)) == triage(write(TWO))


@pytest.mark.parametrize("write", FORMATS)
def test_a_report_cut_at_any_line_gives_as_much_as_it_holds(write):
    lines = write(TWO).splitlines(keepends=True)
    whole = {test.name for test in triage(write(TWO)).tests}
    known = set()
    for count in range(1, len(lines) + 1):
        with suppress(ReportError):
            found = triage("".join(lines[:count]))
            names = {test.name for test in found.tests}
            assert known <= names <= whole
            # A comment that ends after its passes is just what a green run posts.
            assert found.truncated or names == whole or "tests passed" in lines[count - 1]
            known = names
    assert known == whole


PIECES = sorted({line for write in FORMATS for line in write(TWO).split("\n")})
LINES = st.one_of(st.sampled_from(PIECES), st.sampled_from(PIECES).map(lambda t: t[::2]), st.text())


@settings(max_examples=300)
@given(st.lists(LINES, max_size=40).map("\n".join) | st.binary())
def test_no_text_crashes_a_reader(text):
    try:
        found = triage(text)
    except ReportError as error:
        assert str(error).startswith("report: ")
    else:
        assert sorted(name for cause in found.causes for name in cause.tests) == sorted(
            test.name for test in found.tests
        )
        assert render_comment(found) and render_terminal(found)

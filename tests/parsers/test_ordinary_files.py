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


# A prefix is a few fields. Each is a function of the line's number, as clocks and counters are.
NAMES = st.text("abcxyzLMV_-", min_size=1, max_size=8).filter(lambda name: name[0].isalpha() and name[-1].isalpha())  # fmt: skip
VALUES = st.one_of(
    NAMES.map(lambda name: lambda line: name),
    st.integers(0, 999).map(lambda first: lambda line: f"{first + 7 * line}"),
    st.sampled_from([
        lambda line: f"{line * 1.37:.1f}",
        lambda line: f"{line * 3:5}s",
        lambda line: f"{9 + line // 60:2}:{line % 60:02}.45",
        lambda line: f"2026-01-{9 + line // 30:02}T23:59:{line % 60:02}.120+01:00",
        lambda line: f"{'Jan 31' if line < 20 else 'Feb  1'} 08:00:{line % 60:02}",
        lambda line: f"{line:04} {('INFO', 'INFO', 'WARNING')[line % 3]}",
    ]),
)  # fmt: skip
FRAMES = st.sampled_from(["{} ", "[{}] ", "{}> ", "{}: ", "#{} ", "{} | ", "({})\t", "  {}:  ", "[{}]", "{}>"])  # fmt: skip


@pytest.mark.parametrize("write", FORMATS)
@settings(max_examples=60)
@given(fields=st.lists(st.tuples(FRAMES, VALUES), min_size=1, max_size=3), trimmed=st.booleans())
def test_any_line_prefix_changes_nothing(write, fields, trimmed):
    lines = [
        "".join(frame.format(value(number)) for frame, value in fields) + line
        for number, line in enumerate(write(TWO).splitlines())
    ]
    text = "\n".join(line.rstrip() if trimmed else line for line in lines)
    assert triage(text) == triage(write(TWO))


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

"""Markdown in which a pull request's text stays text: no markup, no mention, no link."""

from itertools import groupby
from operator import itemgetter

import regex

_BACKTICKS = regex.compile(r"`++")
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}--[\n\t]]", regex.V1)
# Words that GitHub leaves alone. It links GH-12 and anything that may be a commit.
_PLAIN_WORD = regex.compile(
    r"(?![(]?[\da-fA-F]{7})\(?(?:[A-Za-z]++(?:['-][a-z]++)*+|\d{1,3}(?:,\d{3})*+|\d{4,6}|[→…])"
    r"[,.:;)]{0,2}"
)
_JOINERS = frozenset({"and", "or", "in", "to", "for", "gains", "loses"})


def printable(text: str) -> str:
    # LLVM's advisor edits the first comment that holds its marker, whoever wrote it.
    return _UNPRINTABLE.sub("\ufffd", text).replace("<!--", "<!-\u2010")


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def code(text: str, limit: int = 300) -> str:
    """A code span, on one line."""
    text = " ".join(printable(text).split()) or "''"
    text = text if len(text) <= limit else f"{text[: limit - 1]}…"
    pad = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{pad}{text}{pad}{_ticks(text, 1)}"


def prose(text: str, limit: int = 300) -> str:
    """A sentence that mixes our words with theirs: all but plain words go in code spans."""
    text = text if len(text) <= limit else f"{text[: limit - 1]}…"
    words = text.split()
    plain = [bool(_PLAIN_WORD.fullmatch(word)) for word in words]
    for index in range(1, len(words) - 1):
        # A lone word between two pieces of code is part of them: `.align 8 .b8`.
        between = not plain[index - 1] and not plain[index + 1] and words[index - 1][-1] not in ",:"
        plain[index] &= not (between and words[index].isalnum() and words[index] not in _JOINERS)
    parts = []
    for is_plain, run in groupby(zip(plain, words, strict=True), itemgetter(0)):
        joined = " ".join(word for _, word in run)
        parts.append(joined if is_plain else _span(joined))
    return " ".join(parts)


def _span(text: str) -> str:
    word = text.rstrip(",:") or text
    return code(word) + text[len(word) : len(word) + 1]


def cell(text: str) -> str:
    """A code span for a table."""
    return in_table(code(text))


def in_table(markdown: str) -> str:
    return markdown.replace("|", r"\|")


def table(header: str, rows: list[list[str]]) -> str:
    """`header` is the first two lines. Cells are Markdown already."""
    return "\n".join([header, *(f"| {' | '.join(map(in_table, row))} |" for row in rows)])


def fence(text: str, language: str = "") -> str:
    text = printable(text).removesuffix("\n")
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def details(summary_html: str, body: str) -> str:
    """Markdown has no effect in the summary, so it must hold our own words only."""
    return f"<details><summary>{summary_html}</summary>\n\n{body}\n\n</details>"

"""Markdown in which a pull request's text stays text: no markup, no mention, no link."""

from itertools import groupby

import regex

_BACKTICKS = regex.compile(r"`++")
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}--[\n\t]]", regex.V1)
# Words that GitHub leaves alone. It links GH-12 and anything that may be a commit.
_PLAIN_WORD = regex.compile(
    r"(?![(]?[\da-fA-F]{7})\(?(?:[A-Za-z]++(?:['-][a-z]++)*+|\d{1,3}(?:,\d{3})*+|\d{4,6}|[→…])"
    r"[,.:;)]{0,2}"
)
_QUOTED = regex.compile(r"`([^`]++)`([,.:;]?)")
# What we quoted, an arrow, or the words up to one of those or to a colon.
_CLAUSE = regex.compile(r"`[^`]++`[,.:;]?(?!\S)|→(?!\S)|\S++(?:(?<![:;]) (?![`→])\S++)*+")
_INSTRUCTION = regex.compile(r"(?<!\w)[%$]\w|\[\[|\{\{|^\.\w++ ")


def printable(text: str) -> str:
    # LLVM's advisor edits the first comment that holds its marker, whoever wrote it.
    return _UNPRINTABLE.sub("\ufffd", text).replace("<!--", "<!-\u2010")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def code(text: str, limit: int = 300) -> str:
    """A code span, on one line."""
    text = clipped(" ".join(printable(text).split()) or "''", limit)
    pad = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{pad}{text}{pad}{_ticks(text, 1)}"


def prose(text: str, limit: int = 300) -> str:
    """A sentence that mixes our words with theirs: all but plain words go in code spans."""
    text = clipped(text, limit)
    parts = []
    for piece in _CLAUSE.findall(" ".join(text.split())):
        if quoted := _QUOTED.fullmatch(piece):
            parts.append(code(quoted[1]) + quoted[2])
        elif _INSTRUCTION.search(piece):
            parts.append(_span(piece))
        else:
            runs = groupby(piece.split(), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
            parts += [" ".join(run) if plain else _span(" ".join(run)) for plain, run in runs]
    return " ".join(parts)


def _span(text: str) -> str:
    word = text.rstrip(",:;!") or text
    return code(word) + text[len(word) : len(word) + 1]


def _in_table(markdown: str) -> str:
    return markdown.replace("|", r"\|")


def table(header: str, rows: list[list[str]]) -> str:
    """`header` is the first two lines. Cells are Markdown already."""
    return "\n".join([header, *(f"| {' | '.join(map(_in_table, row))} |" for row in rows)])


def fence(text: str, language: str = "") -> str:
    text = printable(text).removesuffix("\n")
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def details(summary_html: str, body: str) -> str:
    """Markdown has no effect in the summary, so it must hold our own words only."""
    return f"<details><summary>{summary_html}</summary>\n\n{body}\n\n</details>"

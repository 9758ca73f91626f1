"""Markdown in which a pull request's text stays text: no markup, no mention, no link."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

import regex

from triage_bot.render.groups import count
from triage_bot.render.text import clipped, pasteable, printable

_LONGEST_URL = 500  # a test's name is in it, and must not use up the comment
_LONGEST_COMMAND = 2000
_SHORTEST_CLAUSE = 30  # cut to less, it would say nothing
_BACKTICKS = regex.compile(r"`++")
# Words that GitHub leaves alone, such as `(fewer`, `RISC-V`, `AArch64`, `1,200` and `45%`.
# It links GH-12 and anything that may be a commit.
_PLAIN_WORD = regex.compile(
    r"(?![(]?[\da-fA-F]{7})\(?"
    r"(?:x86-64|[A-Z][A-Za-z]++\d{1,2}+|[A-Za-z]++(?:['-][A-Za-z]++)*+"
    r"|[+−]?\d{1,3}(?:,\d{3})*+%?|\d{4,6}|[→…])[,.:;)]{0,2}"
)
# Quoted code with the punctuation around it: (`f32 = fsin`),
_QUOTED = regex.compile(r"(\(?)`([^`]++)`([,.:;)]{0,2})")
# Quoted code, an arrow, or the words up to one of those or to a colon or semicolon.
_CLAUSE = regex.compile(r"\(?`[^`]++`[,.:;)]{0,2}(?!\S)|→(?!\S)|\S++(?:(?<![:;]) (?!\(?`|→)\S++)*+")
# Shows a clause to be code throughout: `%r1`, `[[X]]`, `{{.*}}`, ` = `, `[param1]`, `.reg .b32`
_INSTRUCTION = regex.compile(r"(?<!\w)[%$]\w|\[\[|\{\{| [=<>+*|&]++ | [\[<{]|^\.\w++ ")


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def code(text: str, limit: int = 300) -> str:
    """A code span, on one line."""
    text = clipped(" ".join(printable(text).split()) or "''", limit)
    pad = " " if "`" in text else ""
    return f"{_ticks(text, 1)}{pad}{text}{pad}{_ticks(text, 1)}"


def prose(text: str, limit: int = 300) -> str:
    """A sentence that mixes our words with theirs: all but plain words go in code spans."""
    parts: list[str] = []
    # Cut by clause, since a cut inside quoted code would lose its closing backtick.
    for clause in _CLAUSE.findall(" ".join(text[: 8 * limit].split())):
        if len(clause) > limit and parts and limit < _SHORTEST_CLAUSE:
            parts += [] if parts[-1].endswith(("…", "…`")) else ["…"]
            break
        if quoted := _QUOTED.fullmatch(clause):
            parts.append(quoted[1] + code(quoted[2], limit) + quoted[3])
        elif _INSTRUCTION.search(clause):
            parts.append(_span(clipped(clause, limit)))
        else:
            parts += _words(clipped(clause, limit))
        limit -= len(clause) + 1
    return " ".join(parts)


def _words(clause: str) -> Iterator[str]:
    """Plain words as they are. A span lasts until its brackets and quotes are closed."""
    span: list[str] = []
    opened = quotes = 0
    for word in clause.split():
        if _PLAIN_WORD.fullmatch(word) and opened <= 0 and quotes % 2 == 0:
            if span:
                yield _span(" ".join(span))
            yield word
            span, opened = [], 0
        else:
            span.append(word)
            opened += sum(map(word.count, "([{")) - sum(map(word.count, ")]}"))
            quotes += word.count("'") + word.count('"')
    if span:
        yield _span(" ".join(span))


def _span(text: str) -> str:
    word = text.rstrip(",:;!") or text
    return code(word) + text[len(word) : len(word) + 1]


def link(markdown: str, url: str | None) -> str:
    if not url or len(url) > _LONGEST_URL:
        return markdown
    return f"[{markdown}]({quote(url, safe=':/?=&%#', errors='replace')})"


def _in_table(markdown: str) -> str:
    return markdown.replace("|", r"\|")


def table(header: str, rows: list[list[str]]) -> str:
    """`header` is the first two lines. Cells are Markdown already."""
    return "\n".join([header, *(f"| {' | '.join(map(_in_table, row))} |" for row in rows)])


def fence(text: str, language: str = "") -> str:
    text = printable(text).removesuffix("\n")
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"


def shell_block(commands: Iterable[str | None]) -> str:
    """Empty if none can be shown. A long command is left out: cut, it could lose a quote."""
    shown = [c for c in commands if c and len(c) <= _LONGEST_COMMAND and pasteable(c)]
    return fence("\n".join(shown), "sh") if shown else ""


def details(summary_html: str, body: str) -> str:
    """Markdown has no effect in the summary, so it must hold our own words only."""
    return f"<details><summary>{summary_html}</summary>\n\n{body}\n\n</details>"


def and_more(total: int, shown: int, noun: str) -> str:
    """The paragraph that ends a list which is cut. Empty if it is whole."""
    return f"\n\nAnd {count(total - shown, f'more {noun}')}." if total > shown else ""


def size(*paragraphs: str) -> int:
    """In bytes, with the blank lines between them."""
    return sum(len(paragraph.encode()) + 2 for paragraph in paragraphs)


def excerpt_fence(lines: str) -> str:
    """Coloured as a diff. Only a block that `git apply` takes is marked `diff` itself."""
    return fence(lines, "udiff")


def visible_words(*paragraphs: str) -> int:
    """Of a folded paragraph only the summary shows."""
    visible = (text.partition("</summary>")[0] for text in paragraphs)
    return sum(word != "|" for text in visible for word in text.split())

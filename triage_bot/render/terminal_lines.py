"""Lines for a terminal. click drops the colours where there is none."""

import textwrap
from collections.abc import Iterable, Iterator

from click import style

from triage_bot.render.commands import with_build
from triage_bot.render.text import clipped, pasteable, printable

_WIDTH = 160
_WRAP = 100
_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def heading(text: str, colour: str | None = None) -> str:
    return style(line(text), fg=colour, bold=True)


def line(text: str, indent: int = 0, colour: str | None = None, *, whole: bool = False) -> str:
    text = printable(text).replace("\n", " ")
    text = text if whole else clipped(text, _WIDTH)
    return " " * indent + (style(text, fg=colour) if colour else text)


def diff_lines(text: str, indent: int = 0, *, whole: bool = False) -> list[str]:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return [line(each, indent, _COLOURS.get(each[:1]), whole=whole) for each in lines]


def command(text: str, build: str, indent: int) -> str:
    """Never cut or wrapped, so that it can be copied."""
    shown = pasteable(with_build(text, build))
    return " " * indent + (f"$ {shown}" if shown else "(its command cannot be shown exactly)")


def where_to_run(root: str | None) -> Iterator[str]:
    if root:
        yield line(f"Run the commands after `$` in {root}", whole=True)


def wrapped(text: str, indent: int = 0) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WRAP,
        initial_indent=" " * indent,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )

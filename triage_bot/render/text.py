"""Plain sentences, in which backticks mark quoted code. Each format shows that in its own way."""

import re
import shlex
from collections.abc import Callable, Sequence
from unicodedata import category

_NOT_PLAIN = re.compile(r"[^\n\t -~]")
# Unicode's categories: controls, format characters, surrogates, and line and paragraph separators
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def without_controls(text: str) -> str:
    """Control characters in a log could rewrite the screen, or reorder a line."""
    return _NOT_PLAIN.sub(lambda c: "\ufffd" if category(c[0]) in _UNPRINTABLE else c[0], text)


def printable(text: str) -> str:
    # LLVM's advisor edits the first comment that holds its marker, whoever wrote it.
    return without_controls(text).replace("<!--", "<!-\u2010")


def pasteable(command: str | None) -> str | None:
    """A one-line command, if it can be shown exactly and ends where its line ends.

    Any other is left out. Altered, it would mean something else, and after an open quote the
    shell would run the names that the next command has in quotes.
    """
    # A pasted tab makes the shell complete a word.
    if not command or "\n" in command or "\t" in command or printable(command) != command:
        return None
    try:
        shlex.split(command)
    except ValueError:
        return None
    return command


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def quoted(text: str, limit: int = 200) -> str:
    words = " ".join(text.replace("`", "'").split())
    return f"`{clipped(words, limit)}`" if words else "`''`"


def some_of(names: Sequence[str], most: int, show: Callable[[str], str] = str) -> str:
    """a, b and 3 more"""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(show, names[:most])) + rest


def listed(names: Sequence[str], most: int) -> str:
    """`a`, `b` and 3 more"""
    return some_of(names, most, quoted)

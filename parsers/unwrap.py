"""Takes off what CI systems, mailers and web pages put around a report's lines."""

import html
from collections.abc import Iterable, Iterator

import regex

from .limits import MAX_LINE_CHARS, over_limit

# xunit drops ESC and keeps the rest; pastes show it as ^[, U+241B or U+FFFD.
_COLOUR = regex.compile(
    r"\x1b\[[\d;?]{0,20}[A-Za-z]|(?:\^\[|[\u241b\ufffd])?\[\d{1,2}(?:;\d{1,3}){0,5}m"
)
_BARE_COLOUR = regex.compile(r"\[[\d;]{1,20}+m")
_STAMP = r"\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?"
_LINE_PREFIX = regex.compile(
    rf"""^(?:
        >{{1,4}}(?:\ |$)                                  # quoting, but not FileCheck's >>>>>>
      | (?:[^\t\n]{{1,100}}+\t[^\t\n]{{1,100}}+\t)?       # job and step, from `gh run view --log`
        {_STAMP}(?:\ |$)
      | \[\d\d:\d\d:\d\d\](?:\ |$)
      | \#\#\[(?:error|warning)\]
    )++""",
    regex.VERBOSE | regex.MULTILINE,
)
_CLOCK = regex.compile(r":\d\d:\d\d[ .,Z+\]\n-]")
_PAGE = regex.compile(r"\s*+(?:<!--.{0,200}?-->\s*+)?<(?:!doctype html|html|pre)\b", regex.I)
_BREAK = regex.compile(r"<br ?/?>\n?", regex.I)
_TAG = regex.compile(r"<(?!/?(?:details|summary)>)[^<>\n]*+>")
# Text that a clean report has unescaped. A lone `&lt;` proves nothing: tests print it too.
_ESCAPED = (
    "&lt;stdin&gt;", "&lt;summary&gt;", "&lt;testsuite", "&lt;&lt;&lt;&lt;&lt;&lt;",
    "TEST &#", "&quot;tests&quot;",
)  # fmt: skip
_UNESCAPED = ("<stdin>", "<<<<<<")


def strip_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text or _BARE_COLOUR.search(text) else text


def unwrap(chunks: Iterable[str]) -> Iterator[str]:
    """The same text without its wrapping, in chunks of whole lines."""
    page = None
    escaped = False
    for chunk in _whole_lines(chunks):
        chunk = chunk.replace("\ufeff", "")
        if page is None:
            page = bool(_PAGE.match(chunk))
        if page:
            chunk = _TAG.sub("", _BREAK.sub("\n", chunk))
        if not escaped and "&" in chunk and any(sign in chunk for sign in _ESCAPED):
            escaped = not any(sign in chunk for sign in _UNESCAPED)
        if page or escaped:
            chunk = html.unescape(chunk)
        chunk = chunk.replace("<!-- -->", "").replace("\xa0", " ")
        chunk = strip_colour(chunk).replace("^M\n", "\n")
        # Looking for a sign of a prefix is far cheaper than trying every line.
        prefixed = "\n>" in f"\n{chunk}" or "##[" in chunk or _CLOCK.search(chunk)
        yield _LINE_PREFIX.sub("", chunk) if prefixed else chunk


def _whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    pending: list[str] = []
    for chunk in chunks:
        lines, newline, rest = chunk.rpartition("\n")
        if newline:
            yield "".join([*pending, lines, newline])
            pending.clear()
        pending.append(rest)
        if sum(map(len, pending)) > MAX_LINE_CHARS:
            raise over_limit("a line", MAX_LINE_CHARS)
    if last := "".join(pending):
        yield last + "\n"


class Lines:
    """Lines without their ends, where a reader that went too far can put some back."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = iter(chunks)
        self._stack: list[str] = []

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        while not self._stack:
            # Blank lines carry nothing, and mail archives drop them anyway.
            lines = map(str.rstrip, reversed(next(self._chunks).split("\n")))
            self._stack = list(filter(None, lines))
        return self._stack.pop()

    def put_back(self, line: str) -> None:
        self._stack.append(line)

    def peek(self) -> str:
        """The next line, stripped; empty at the end."""
        line = next(self, "")
        if line:
            self.put_back(line)
        return line.lstrip()

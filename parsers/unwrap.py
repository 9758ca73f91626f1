"""Takes off what CI systems, mailers and web pages put around a report's lines."""

import html
from collections.abc import Iterable, Iterator

import regex

from .colour import strip_colour
from .limits import MAX_LINE_CHARS, over_limit
from .line_prefixes import LinePrefixes

# A copy from Actions' log viewer makes links of numbers: `i[32](https://github.com/...#step:5:33)`
_LOG_LINK = regex.compile(r"\[(\d{1,9})\]\(https://[^\s()#]{1,300}+#step:\d++:\d++\)")
# Actions marks some lines in its logs, after their timestamps.
_ANNOTATION = regex.compile(r"##\[(?:error|warning)\]")
# A saved web page, and the tags in it; premerge's own two stay.
_PAGE = regex.compile(r"\s*+(?:<!--.{0,200}?-->\s*+)?<(?:!doctype html|html|pre)\b", regex.I)
_BREAK = regex.compile(r"(?:<br ?/?>|</(?:div|p)>)\n?", regex.I)
_TAG = regex.compile(r"<(?!/?(?:details|summary)>)[^<>\n]*+>")
# Text that a clean report has unescaped. A lone `&lt;` proves nothing: tests print it too.
_ESCAPED = (
    "&lt;stdin&gt;", "&lt;summary&gt;", "&lt;testsuite", "&lt;&lt;&lt;&lt;&lt;&lt;",
    "TEST &#", "&quot;tests&quot;",
)  # fmt: skip
_UNESCAPED = ("<stdin>", "<<<<<<")


def unwrap(chunks: Iterable[str]) -> Iterator[str]:
    """The same text without its wrapping, in chunks of whole lines."""
    page = None
    escaped = False
    prefixes = LinePrefixes()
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
        chunk = _LOG_LINK.sub(r"\1", chunk) if "#step:" in chunk else chunk
        yield prefixes.strip(_ANNOTATION.sub("", chunk) if "##[" in chunk else chunk)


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

    def holds(self, wanted: str) -> bool:
        """Whether one of the next thousand lines is this one, stripped."""
        return any(line.lstrip() == wanted for line in self._stack[-1000:])

    def peek(self) -> str:
        """The next line, stripped; empty at the end."""
        line = next(self, "")
        if line:
            self.put_back(line)
        return line.lstrip()

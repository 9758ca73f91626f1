"""Takes off whatever a build system or a mailer puts before each line: a name, a step, a clock.

There is no list of systems. Some lines are known to start at the first column, so what stands
before one of those, and before its neighbours too, is a prefix.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_MAX_PREFIX = 300  # characters
_MAX_SHAPES = 200  # of one input; each costs a regex
# Text that is quick to find, and the pattern of the known lines that hold it.
_KNOWN_LINES = {
    "-- Testing: ": r"-- Testing: \d",
    "PASS: ": r"(?:X|FLAKY)?PASS: [^:]{1,99} :: ",
    "UNSUPPORTED: ": r"UNSUPPORTED: [^:]{1,99} :: ",
    "FAIL": r"X?FAIL: [^:]{1,99} :: |(?<!\*)(?:\*{4,40} )?TEST '|FAILED: \S",
    "Exit Code: ": r"Exit Code: -?\d",
    "Command Output (": r"Command Output \(std",
    "# executed command: ": r"# executed command: ",
    "# .---command": r"# \.---command",
    "' diagnostics ": r"error: '[\w-]+' diagnostics ",
    " Tests": r"(?:Fail\w+|Unresolved|Timed Out|Unexpected\w* Pass\w+) Tests \(\d"
    r"|Total Discovered Tests: \d",
    "Testing Time: ": r"Testing Time: \d",
    " error: ": r"(?<!\S)\S{1,999}:\d+: error: ",
    " note: ": r"<stdin>:\d+:\d+: note: ",
    "Input was:": r"Input was:$",
    "Stack dump:": r"Stack dump:$",
    "Traceback (": r"Traceback \(most recent",
    " fatal: ": r"(?<!\S)\S{0,999}lit(?:\.py)?: \S+ fatal: ",
    " stdout ----": r"---- \[",
    " Test Results": r"(?<!#)#{1,2} (?=(?::\w+: |\W{1,3} )?[A-Za-z][\w ]{1,60} Test Results$)",
    "<testsuite": r"<testsuites?[ >]",
    "<summary>": r"(?:<details> ?)?<summary>",
    '"tests": [': r'"tests": \[',
    '"code": "': r'"code": "',
}
_PATTERNS = {sign: re.compile(pattern) for sign, pattern in _KNOWN_LINES.items()}
# Nearly every line of a large report has one of these, and the first few say all there is.
_PLENTIFUL = ("PASS: ", "UNSUPPORTED: ", '"code": "')
# What a test prints may itself be a report with prefixes. It stands between two such lines.
_OUTPUT, _DUMP = "Command Output (", "<<<<<<"
_CLOSERS = {_OUTPUT: ("*" * 20, "```"), _DUMP: (">>>>>>", "```")}

# A word or a number with its inner punctuation (`llvm-19`, `08:15:00`), blanks, or one sign.
_WORD = r"[^\W_]++(?>(?:[-_.,:+][^\W_]++)*)"
_TOKEN = re.compile(rf"{_WORD}|[ \t]+|.")
_NUMBER = re.compile(r"\d[\d.,:-]*")


@dataclass(frozen=True)
class _Shape:
    """A prefix, less what changes from line to line."""

    exact: re.Pattern[str]  # only the numbers may differ
    loose: re.Pattern[str]  # the words may too, as a month or a log level does


class LinePrefixes:
    """Strips one input, a chunk of whole lines at a time. Each paste may have its own prefix."""

    def __init__(self) -> None:
        self._shape: _Shape | None = None
        self._shapes: dict[str, _Shape] = {}
        self._inside: str | None = None  # what opened the test's output that is being read

    def strip(self, chunk: str) -> str:
        parts = []
        done = 0
        for start, end, sign in sorted(_signs(chunk)):
            line = chunk[start : min(end, start + 5 * _MAX_PREFIX)]
            if not self._inside and sign in _PATTERNS:
                shape = self._shape_at(chunk, start, end, _PATTERNS[sign].search(line))
                if shape is not self._shape:
                    first = _first_line(chunk, start, done, shape)
                    parts.append(self._bare(chunk[done:first]))
                    self._shape, done = shape, first
            self._follow(self._bare(line).strip(), chunk, end)
        return "".join([*parts, self._bare(chunk[done:])])

    def _bare(self, text: str) -> str:
        return self._shape.loose.sub("", text) if self._shape else text

    def _follow(self, line: str, chunk: str, end: int) -> None:
        """Notes where a test's own output starts and ends."""
        if self._inside:
            if line.startswith(_CLOSERS[self._inside]):
                self._inside = None
        elif line == _DUMP:
            self._inside = _DUMP
        elif line.startswith(_OUTPUT):
            # A paste may start after its first line's prefix, and then this line is not bare.
            following = self._bare(chunk[end : end + _MAX_PREFIX]).split(maxsplit=1)
            self._inside = _OUTPUT if following[:1] == ["--"] else None

    def _shape_at(
        self, chunk: str, start: int, end: int, known: re.Match[str] | None
    ) -> _Shape | None:
        """The prefix from this line on."""
        if not known or known.start() > _MAX_PREFIX:
            return self._shape
        # `# | ` is lit's own, before what a command printed.
        prefix = known.string[: known.start()].partition("# |")[0]
        current = self._shape
        if current and (match := current.loose.match(prefix)) and not prefix[match.end() :].strip():
            return current
        beside = _neighbours(chunk, start, end)
        if not prefix.strip():
            return current if current and all(map(current.loose.match, beside)) else None
        shape = self._shape_of(prefix)
        if not shape or not beside:
            return current
        # Beside a clock or a number, a word may be a log level that changes with every line.
        numbered = any(map(str.isdigit, prefix)) and all(map(shape.loose.match, beside))
        return shape if numbered or any(map(shape.exact.match, beside)) else current

    def _shape_of(self, prefix: str) -> _Shape | None:
        exact = _pattern(prefix, loose=False)
        if exact not in self._shapes and len(self._shapes) < _MAX_SHAPES:
            loose = _pattern(prefix, loose=not prefix.replace(" ", "").isalpha())
            self._shapes[exact] = _Shape(re.compile(exact), re.compile(loose, re.MULTILINE))
        return self._shapes.get(exact)


def _signs(chunk: str) -> Iterator[tuple[int, int, str]]:
    """Where each line that may be a known one starts and ends."""
    for sign in {*_KNOWN_LINES, _DUMP, *_CLOSERS[_OUTPUT], *_CLOSERS[_DUMP]}:
        end = count = 0
        while (at := chunk.find(sign, end)) >= 0 and (count < 20 or sign not in _PLENTIFUL):
            end, count = chunk.index("\n", at), count + 1
            yield chunk.rfind("\n", 0, at) + 1, end, sign


def _neighbours(chunk: str, start: int, end: int) -> list[str]:
    """The starts of the nearest lines above and below that are not blank."""
    above = chunk[max(start - 4096, 0) : start].rstrip().rpartition("\n")[2]
    below = chunk[end : end + _MAX_PREFIX + 10].lstrip("\n").partition("\n")[0]
    return [line for line in (above, below) if line.strip()]


def _first_line(chunk: str, start: int, limit: int, shape: _Shape | None) -> int:
    """Where the run of lines with this prefix begins, going up from the one at `start`."""
    while shape and start > limit:
        above = chunk.rfind("\n", 0, start - 1) + 1
        if above < start - 1 and not shape.loose.match(chunk, above):
            break
        start = above
    return start


def _pattern(prefix: str, *, loose: bool) -> str:
    """Matches `#7 105.3 ` for the prefix `#12 34.5 `, and a blank line's `#7 105.3` too."""
    text = prefix.strip(" \t")
    gap = len(prefix) - len(prefix.rstrip(" \t"))
    tokens = _TOKEN.findall(text)
    # With no blank after the prefix, as in `12:FAIL`, its last word must not run into the line.
    tail = ""
    while not gap and tokens and (tokens[-1][0].isalnum() or tokens[-1] in "-_.,:+"):
        tail = tokens.pop() + tail
    parts = [_token_pattern(token, loose=loose) for token in tokens]
    parts.append(re.sub(r"\d+", r"\\d++", re.escape(tail)))
    least = 0 if text[-1] in "])>|" else 1  # JSON's known lines are indented
    ending = rf"(?:[ \t]{{{least},{gap}}}|$)" if gap else ""
    return rf"^[ \t]*+{''.join(parts)}{ending}"


def _token_pattern(token: str, *, loose: bool) -> str:
    if token[0] in " \t":
        return r"[ \t]*+"  # padding comes and goes: `[  9s]`, `[100s]`
    if not token[0].isalnum():
        return re.escape(token)
    if _NUMBER.fullmatch(token):
        return rf"[ \t]*+(?=\d){_WORD}"
    if loose or any(map(str.isdigit, token)):
        return rf"[ \t]*+{_WORD}"
    return re.escape(token)

"""Output that was pasted without lit's banner, and which test it belongs to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from .filecheck import DIAGNOSTIC
from .limits import MAX_ECHO_CHARS, check_failures
from .output import TestOutput, parse_output
from .records import UNNAMED, Result

OUTPUT_STARTS = ("Exit Code:", "Script:", "Script(shard):", "Command Output (")
# Where else a paste may start, with an example of each.
_STARTS = re.compile(
    r"""RUN:\ at\ line\ \d
      | ^\#\ (?:\||\.---|executed\ command:|command\ (?:stderr|output):)  # lit's internal shell
      | ^\$\ "                                   # the same in an old lit: $ "llc" "a.ll"
      | :\d++:(?:\d++:)?\ (?:runtime\ |fatal\ )?error:   # a.ll:7:15: error:
      | :\d++:\d++:$                             # the same, wrapped
      | :\d++:\ Failure$                         # gtest
      | ^error:\ '[\w-]++'\ diagnostics          # clang -verify
      | ^\S++(?<=:)\ error:                       # llc: error:
      | ^[Ff]ile[Cc]heck\ error: | ^Exception\ during\ script\ execution
      | ^Traceback\ \(most\ recent | ^File\ ".+",\ line\ \d | ^AssertionError
      | ^Stack\ dump | ^PLEASE\ submit\ a\ bug | ^LLVM\ ERROR: | ^UNREACHABLE\ executed
      | :\ Assertion\ [`'] | ^Assertion\ failed | ^terminate\ called | ^libc\+\+abi:
      | ^==\d++==\ ?ERROR:                       # a sanitizer
      | \.script:\ line\ \d                      # bash, of lit's script
    """,
    re.VERBOSE,
)
# Only a test's output holds these: lit's own words, and those of -verify.
_OF_A_TEST = (
    "Exit Code:", "Command Output (", "RUN: at line", "# executed command",
    "error: command failed with exit status", "was not produced", "error: unexpected ",
    "' diagnostics ", "Exception during script execution",
)  # fmt: skip
# Any program may print these. They are a test's if they come with the path of one.
_OF_A_FAILURE = ("AssertionError", "Stack dump")
_ELLIPSES = ("...", "[...]", "…")
_KEPT_CHARS = 8 * MAX_ECHO_CHARS  # of a test's earlier excerpts


def starts_excerpt(line: str) -> bool:
    return line.startswith(OUTPUT_STARTS) or bool(_STARTS.search(line))


@dataclass(frozen=True)
class _Excerpt:
    text: str
    files: tuple[str, ...]  # that may be the test's, the likeliest first
    after: str | None  # the test of the last result line or banner above it
    of_a_test: bool  # whether it is a test's output for certain, and no compiler's in a build
    of_a_failure: bool
    cut: bool


class Excerpts:
    """Kept to the end of a report, because lit's summary may follow them."""

    def __init__(self) -> None:
        self._excerpts: list[_Excerpt] = []

    def add(self, text: str, after: str | None) -> None:
        output = parse_output(text)
        certain = any(sign in text for sign in _OF_A_TEST)
        self._excerpts.append(
            _Excerpt(
                text=text,
                files=tuple(file.replace("\\", "/") for file in output.files[:20]),
                after=after,
                of_a_test=certain or bool(output.diagnostics.errors),
                of_a_failure=any(sign in text for sign in _OF_A_FAILURE),
                cut=output.truncated or _breaks_off(text, output),
            )
        )
        check_failures(len(self._excerpts))

    def results(
        self, named: Mapping[str, Result], mentioned: Sequence[str], *, pasted: bool
    ) -> Iterator[Result]:
        """One for each test: under the name that lit gives it, or else under its file.

        `named` are known to have failed. `mentioned` are names that stand alone, as in a title.
        In a whole CI log, unlike a paste, a traceback or an error may be any step's.
        """
        by_file: dict[str, list[str]] = {}
        for test in dict.fromkeys([*named, *mentioned]):
            by_file.setdefault(test.rpartition(" :: ")[2].rpartition("/")[2], []).append(test)
        silent = {name for name, result in named.items() if _lacks_output(result)}
        found: dict[str, Result] = {}
        for excerpt in self._excerpts:
            certain = excerpt.of_a_test or (pasted and excerpt.of_a_failure and excerpt.files)
            name = _by_path(excerpt, by_file)
            if name not in named and not certain:
                name = None
            if not name and (pasted or excerpt.of_a_test):
                name = _by_place(excerpt, silent, len(named))
            if name in named and name not in silent:
                continue  # it is quoted again, or is a part of what the test printed
            if not name and certain:
                name = next(iter(excerpt.files), None if named else UNNAMED)
            if name:
                earlier = (found.get(name) or named.get(name) or Result(name)).output
                output = f"{earlier[-_KEPT_CHARS:]}\n{excerpt.text}".lstrip("\n")
                found[name] = Result(name, output, truncated=excerpt.cut)
        if len(found) > 1:
            found.pop(UNNAMED, None)  # more likely a piece of one of the others
        return iter(found.values())


def _lacks_output(result: Result) -> bool:
    """Also where a paste breaks off before the error, to go on in another."""
    short = result.truncated and len(result.output) < _KEPT_CHARS
    return not result.output or (short and " error: " not in result.output)


def _by_path(excerpt: _Excerpt, by_file: Mapping[str, list[str]]) -> str | None:
    """The named test whose path and one of the excerpt's end alike."""
    for file in excerpt.files:
        fitting = [
            name
            for name in by_file.get(file.rpartition("/")[2], ())[:100]
            if f"/{file}".endswith(path := f"/{name.rpartition(' :: ')[2]}")
            or path.endswith(f"/{file}")
        ]
        if fitting:
            return max(fitting, key=len)
    return None


def _by_place(excerpt: _Excerpt, silent: set[str], tests: int) -> str | None:
    """The only test, or the one just above, unless the excerpt is about another such file."""
    name = next(iter(silent)) if tests == len(silent) == 1 else excerpt.after
    if name not in silent:
        return None
    kind = PurePosixPath(name or "").suffix
    return None if any(file.endswith(kind) for file in excerpt.files) else name


def _breaks_off(text: str, output: TestOutput) -> bool:
    """Whether the text ends in an ellipsis, or in a mismatch that lacks FileCheck's note."""
    errors = output.diagnostics.errors
    last = text.rsplit("\n", 3)[-3:]
    if last[-1].strip() in _ELLIPSES:
        return True
    return bool(errors and not errors[-1].notes) and any(
        "string not found" in line or "previous match" in line
        for line in last
        if DIAGNOSTIC.match(line.lstrip().removeprefix("# |"))
    )

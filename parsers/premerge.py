"""The Markdown that LLVM's premerge posts, also as the mailing list carries it."""

import regex

from .limits import Output
from .records import Result, lit_name
from .unwrap import Lines

TITLE = regex.compile(r"#{1,2} (?::\w++: |[^\w\s]{1,3} )?(.{1,60}) Test Results$")
COUNT = regex.compile(r"[*-] (\d{1,9}) tests? (passed|skipped|failed)$")
TOO_LARGE = "Failed tests and their output was too large to report"
BUILD_FAILED = ("The build failed before running any tests", "All tests passed but another part")
NOTHING_RAN = "The build succeeded and no tests ran"

_SUMMARY = regex.compile(r"(?:<details> ?)?<summary>([^./]{1,100}+)(\.[^/]*+/.+)</summary>")
_ALREADY_FAILING = " (Likely Already Failing)"


def read_details(line: str, lines: Lines) -> Result | None:
    """Reads the test that this `<summary>` opens; None when it opens something else."""
    summary = _SUMMARY.match(line)
    if not summary:
        return None
    suite, rest = summary.groups()
    name = lit_name(suite, suite + rest.removesuffix(_ALREADY_FAILING))
    output = Output()
    fenced = closed = False
    for raw in lines:
        text = raw.lstrip()
        if text.startswith("```") and not fenced:
            fenced = True
            if lines.peek().startswith("FAILED: "):
                return None  # a build step whose name has a dot
        elif text.startswith("```") and lines.peek() == "</details>":
            # Premerge escapes nothing, so a fence alone may be the test's own output.
            closed = True
            break
        elif text == "<details>" and _SUMMARY.match(lines.peek()):
            break
        elif fenced:
            output.add(raw)
        elif text == "</details>":
            closed = True
            break
    return Result(
        name,
        "\n".join(output.parts),
        truncated=not closed or output.overflowed,
        already_failing=rest.endswith(_ALREADY_FAILING),
    )

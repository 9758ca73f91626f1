"""What stands with a counterexample in a comment: its source, and a command."""

from collections.abc import Iterable

from triage_bot.records.triage import FunctionBehaviour
from triage_bot.render.groups import count
from triage_bot.render.markdown import details, fence, shell_block

SEE_AGAIN = "To see it again, from the repository's root"
_SOURCE_BYTES = 2000


def labelled(label: str, commands: Iterable[str | None]) -> str:
    block = shell_block(commands)
    return f"{label}:\n\n{block}" if block else ""


def folded_source(function: FunctionBehaviour) -> str:
    source = function.counterexample and function.counterexample.source
    if not source:
        return ""
    text = fence(source, "llvm")
    if len(text.encode()) > _SOURCE_BYTES:
        shown = source[: _SOURCE_BYTES // 2].rpartition("\n")[0]
        if not shown:  # its first line alone is too long
            return ""
        left = len(source.splitlines()) - len(shown.splitlines())
        text = f"{fence(shown, 'llvm')}\n\nThe test has its other {count(left, 'line')}."
    return details("The function in the test", text)

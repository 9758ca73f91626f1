"""Crashes and tool errors: which messages are the same one."""

import re
from collections.abc import Sequence

from triage_bot.diagnosis.explaining import UNRECOGNIZED
from triage_bot.findings.edits import Message
from triage_bot.records.triage import FailingTest, Failure

# Their messages add nothing that would tell two causes apart.
_WORDLESS = (Failure.TIMEOUT, Failure.XPASS)
# Assertion `N < 2' failed
_ASSERTION = re.compile(r"Assertion (?:[`'].{1,400}?' failed|failed.*)|UNREACHABLE executed.*")
# `llc: error: a.ll:3:9: `, `LLVM ERROR: `
_PREAMBLE = re.compile(
    r"(?:\S++ ){0,3}?(?:fatal )?(?:error(?: in backend)?|ERROR): "
    r"(?:\S{1,300}?:\d++:\d++: (?:error: )?)?"
    r"|\S{1,200}?: (?=Unknown|for the|unknown)"
)
# Advice after the first sentence, an address, and the second dash of an option.
_INCIDENTAL = re.compile(r"(?<!\.)\. [A-Z].*| at pc 0x.*|(?<='-)-")
# Cannot select: t9: f32 = fsin
_SELECTION = re.compile(r"Cannot select: (?:\w++: )?(\S++ = [\w:]++|intrinsic \S++)")
# A word with a digit, in quotes, after % or @, or a path
_NAME = re.compile(r"""\d|^\(?(?:['"`](?!-)|[%@](?!llvm\.))|[/\\]""")


def message_key(test: FailingTest) -> tuple[str, ...]:
    """Equal for messages that differ only in numbers, addresses, paths and names."""
    if test.failure in _WORDLESS:
        return (test.failure,)
    gist = _gist(test.message)
    # An assertion, a frame or an option is a place in the compiler, and its digits matter.
    if _ASSERTION.match(gist) or gist.startswith(("in ", "Unknown command line argument")):
        return test.failure, gist
    if UNRECOGNIZED in gist:  # and so is a feature
        return test.failure, gist
    if gist.startswith("Cannot select: ") and " = " in gist:
        return test.failure, gist.partition(" = ")[2], str(gist.count(" "))
    return test.failure, *("" if _NAME.search(word) else word for word in gist.split())


def shared_message(tests: Sequence[FailingTest]) -> Message:
    """The message that these tests share, with `…` where they differ."""
    failure = tests[0].failure
    if failure in _WORDLESS:
        return Message(failure, "")
    columns = zip(*(_gist(test.message).split() for test in tests), strict=True)
    gist = " ".join(words[0] if len(set(words)) == 1 else "…" for words in columns)
    return Message(failure, gist)


def _gist(message: str | None) -> str:
    text = " ".join((message or "").split())
    if assertion := _ASSERTION.search(text):
        return assertion[0]
    if selection := _SELECTION.search(text):  # The node's operands follow, and always differ.
        return f"Cannot select: {selection[1]}"
    preamble = _PREAMBLE.match(text)
    return _INCIDENTAL.sub("", text[preamble.end() if preamble else 0 :]) or text

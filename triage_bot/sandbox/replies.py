"""Reads what a worker has replied. A test shares its sandbox, and may have written that."""

import contextlib
from typing import Any

from triage_bot.records.execution import Cap, LitRun, Output
from triage_bot.sandbox.parts import Part
from triage_bot.sandbox.workers import Reply

# What reading a reply raises when the worker gave none, or a test wrote it.
MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


def left_only(fields: dict[str, Any], part: Part) -> bool:
    with contextlib.suppress(*MALFORMED):
        return part.files.issuperset(fields["left"])
    return False


def lit_run(fields: dict[str, Any]) -> LitRun:
    outputs = tuple(
        Output(
            int(call["run_line"]),
            tuple(map(as_text, call["arguments"])),
            as_text(call["text"]),
            as_text(call["errors"]),
            call["passed"] is True,
            None if call["given"] is None else as_text(call["given"]),
        )
        for call in fields.get("outputs", ())
    )
    if not all(call["whole"] for call in fields.get("outputs", ())):
        return LitRun(stopped=Cap.OUTPUT)
    return LitRun(
        as_text(fields["code"]),
        as_text(fields.get("output", "")),
        {int(line): as_text(text) for line, text in fields.get("commands", {}).items()},
        outputs,
    )


def as_text(value: str) -> str:
    """Refuses a surrogate that stands for no byte."""
    return value.encode(errors="surrogateescape").decode(errors="surrogateescape")


def last_words(reply: Reply) -> str:
    if reply.stopped:
        return f"it passed the cap on {reply.stopped}"
    return reply.stderr.strip().rpartition("\n")[2][:500] or "it ended without a word"

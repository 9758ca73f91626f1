"""Until the pipeline calls `compare`."""

# mypy: ignore-errors
from typing import NamedTuple

from triage_bot.change import Change
from triage_bot.execution import Output
from triage_bot.render.sentences import sentences
from triage_bot.review.compare import compare_test


class Review(NamedTuple):
    verdict: object
    evidence: tuple = ()
    instructions: object = None
    whole: object = None


def judge(before, after, outputs=()):
    runs = [run.line for run in before.runs if run.prefixes]
    pairs = list(zip(runs, outputs, strict=False))
    base, new = (tuple(Output(line, (), pair[n]) for line, pair in pairs) for n in (0, 1))
    found = compare_test(Change("", before, after, new, base))
    return Review(found.verdict, sentences(found.findings), found.instructions, found)

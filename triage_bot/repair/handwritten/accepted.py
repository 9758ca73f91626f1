"""Makes the rewrites that the user accepted, and finds those that are worth proposing."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from triage_bot.filecheck.accepting import Rewrite, rewritten
from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.matching import Block, Input, first_failure, run_block, run_blocks
from triage_bot.filecheck.patterns import Piece, Syntax
from triage_bot.filecheck.testfile import TestFile
from triage_bot.filecheck.tokens import tokens
from triage_bot.filecheck.translation import TooComplex
from triage_bot.parsers.records import Kind
from triage_bot.records.execution import Output
from triage_bot.repair.handwritten import report
from triage_bot.repair.handwritten.alignment import Alignment, align
from triage_bot.repair.handwritten.arrangement import Check
from triage_bot.repair.handwritten.atoms import Atom, atoms, opcode_of
from triage_bot.repair.handwritten.edit import CPU_SECONDS, HandEdit, edit_checks, read_by
from triage_bot.repair.handwritten.layout import revised

_ANY_VALUE = ".*"
_ORDERED = (Kind.PLAIN, Kind.NEXT)
_MOST_PROPOSED = 3  # for one test
_LINES_TRIED = 200  # after the last check that matches
_SIMILAR = 0.45  # the share of a pattern that the line of a proposal must keep


def edit_accepting(
    test: TestFile,
    path: str,
    outputs: Sequence[Output],
    rewrites: Sequence[Rewrite],
    deadline: float | None = None,
) -> tuple[TestFile, HandEdit]:
    """The test with just the rewrites, and with any further edit that it then needs."""
    accepted, now = _with_rewrites(test, path, outputs, rewrites)
    if accepted == test:
        return test, HandEdit(None, ())
    pairs = zip(test.directives, accepted.directives, strict=False)
    stale = report.stale_negatives(test.directives, [Check(new, old) for old, new in pairs], True)
    passes = all(output.passed for output in now)
    edit = HandEdit(accepted, ()) if passes else edit_checks(accepted, path, now, (), deadline)
    return accepted, replace(edit, findings=(*edit.findings, *stale))


def proposed(
    test: TestFile, path: str, outputs: Sequence[Output], accepted: Sequence[Rewrite] = ()
) -> tuple[Rewrite, ...]:
    """Rewrites of one word each with which, beside the accepted ones, the checks would pass."""
    deadline = time.thread_time() + CPU_SECONDS
    found: list[Rewrite] = []
    while len(found) < _MOST_PROPOSED and time.thread_time() < deadline:
        edited, now = _with_rewrites(test, path, outputs, [*accepted, *found])
        candidates = (
            rewrite
            for output in now
            if not output.passed
            for rewrite in _candidates(read_by(edited, path, output), Input.of(output))
            if rewrite.old not in dict((*accepted, *found))
        )
        try:
            found.append(next(candidates))
        except (StopIteration, TooComplex):
            break
        if after := edit_accepting(test, path, outputs, [*accepted, *found], deadline)[1].test:
            # A later step may have deleted the rewritten check, or rewritten it again.
            made = all(after.text.count(new) > test.text.count(new) for _, new in found)
            return tuple(found) if made else ()
    return ()


def _with_rewrites(
    test: TestFile, path: str, outputs: Sequence[Output], rewrites: Sequence[Rewrite]
) -> tuple[TestFile, Sequence[Output]]:
    """Also the outputs, each marked as it would now pass or fail."""
    try:
        revision = {
            new.line: [new]
            for output in outputs
            if rewrites and not output.passed
            for new in _rewritten(read_by(test, path, output), output, rewrites)
        }
        if not revision:
            return test, outputs
        edited, now = revised(test, revision), []
        for output in outputs:
            directives = read_by(edited, path, output)
            same = directives == read_by(test, path, output)
            passed = output.passed if same else not first_failure(directives, Input.of(output))
            now.append(replace(output, passed=passed))
    except TooComplex:
        return test, outputs
    return edited, now


def _rewritten(
    directives: Sequence[Directive], output: Output, rewrites: Sequence[Rewrite]
) -> Iterator[Directive]:
    """Only the checks that need it: elsewhere the output may still have the old words."""
    given = Input.of(output, undefined=_ANY_VALUE)
    changed = {
        d: d._replace(pattern=pattern)
        for d in directives
        if d.kind is not Kind.NOT and (pattern := rewritten(d.pattern, rewrites)) != d.pattern
    }
    labels = {
        old: new
        for old, new in changed.items()
        if old.kind is Kind.LABEL and not given.find(old, {}, 0, len(given.text))
    }
    yield from labels.values()
    for block, outcome in run_blocks([labels.get(d, d) for d in directives], given):
        if outcome.failed:
            yield from _in_block(block, given, changed)


def _in_block(block: Block, given: Input, changed: dict[Directive, Directive]) -> list[Directive]:
    """Those that match nowhere in the block, and then each that the block fails at."""
    taken = {
        d: changed[d]
        for d in block.directives
        if d in changed and not given.find(d, {}, block.start, block.end)
    }
    while True:
        directives = [taken.get(directive, directive) for directive in block.directives]
        failed = run_block(block._replace(directives=directives), given).failed
        if failed not in changed or failed in taken:
            return list(taken.values())
        taken[failed] = changed[failed]


def _candidates(directives: Sequence[Directive], given: Input) -> Iterator[Rewrite]:
    """For each failing check, a word that has left its block, and what the likeliest line has."""
    for block, (matches, variables, failed) in run_blocks(directives, given):
        if not failed or failed.kind is Kind.NOT:
            continue
        there = {token.text for token in tokens(given.text[block.start : block.end])}
        start = matches[-1].last if matches and failed.kind is not Kind.DAG else 0
        start = max(start, given.line_at(block.start))
        lines = _lines_for(failed, block, start, given)
        if failed.kind is not Kind.SAME and (matches or block.label):
            lines = lines[1:]  # the first is that of the check before
        found = [
            (aligned.similarity, rewrite)
            for text in (given.lines[number] for number in lines[:_LINES_TRIED])
            if (aligned := align(atoms(failed.pieces), tokens(text), text, variables, whole=False))
            if aligned.similarity >= _SIMILAR
            if (rewrite := _replaced_word(aligned, text)) and rewrite.old not in there
        ]
        if found:
            yield max(found, key=lambda each: each[0])[1]


def _lines_for(failed: Directive, block: Block, start: int, given: Input) -> range:
    """From `start` up to the line of the next check that still matches."""
    later = (d for d in block.directives if d.line > failed.line and d.kind in _ORDERED)
    loose = replace(given, undefined=_ANY_VALUE)
    found = (loose.find(d, {}, given.starts[start + 1], block.end) for d in later)
    end = None if failed.kind is Kind.DAG else next(filter(None, found), None)
    return range(start, given.line_at(end.start) if end else given.line_at(block.end) + 1)


def _replaced_word(aligned: Alignment, line: str) -> Rewrite | None:
    """An opcode for the line's own opcode, or else the one word that differs."""
    if any(s.atom and not s.atom.literal and s.tokens and not s.kept for s in aligned.steps):
        return None  # another value stands for one that the check names
    old = opcode_of(tuple(step.atom for step in aligned.steps if step.atom))
    new = opcode_of(atoms((Piece(Syntax.TEXT, line),)))
    if old and new and not any(step.atom is old and step.kept for step in aligned.steps):
        return Rewrite(old.text, new.text) if _is_word(old.text) and _is_word(new.text) else None
    match [(step.atom, step.tokens) for step in aligned.steps if not step.kept]:
        case [(Atom(literal=True, text=word), [token])] if _is_word(word) and _is_word(token.text):
            # `@llvm.memset` is no new name for `@__atomic_store`.
            alike = SequenceMatcher(None, word[:200], token.text[:200]).ratio() >= _SIMILAR
            return Rewrite(word, token.text) if alike else None
    return None


def _is_word(text: str) -> bool:
    """Not a number or a value's name, which mean something else in each test."""
    return text.lstrip("@#!._")[:1].isalpha()

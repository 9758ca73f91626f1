"""Repairs a test file's hand-written checks for every FileCheck call that reads them."""

import time
from collections.abc import Sequence
from itertools import pairwise

from triage_bot.filecheck.testfile import Directive, TestFile
from triage_bot.parsers.prefixes import check_prefixes
from triage_bot.parsers.records import Kind
from triage_bot.repair.handwritten.alignment import realign
from triage_bot.repair.handwritten.matching import Block, Input, blocks, forbids, run_block
from triage_bot.repair.handwritten.pattern import NoRepair, Options, Variables
from triage_bot.sandbox.workbench import FileCheckCall

_SECONDS = 10  # for one test
_MAX_BLOCK = 1000  # directives


def repair_checks(
    test: TestFile, path: str, calls: Sequence[FileCheckCall], base_inputs: Sequence[str] = ()
) -> TestFile:
    """Raises NoRepair where an edit would have to relax, delete or swap out a check."""
    own = [
        (call, base_inputs[index] if base_inputs else None)
        for index, call in enumerate(calls)
        if any(argument.endswith(f"/{path}") for argument in call.arguments)
    ]
    failing = [(call, base) for call, base in own if not call.passed]
    if not failing or len(failing) < sum(not call.passed for call in calls):
        raise NoRepair("the failing checks are not in the test file, or their input is not at hand")
    deadline = time.monotonic() + _SECONDS
    edited = test
    try:
        for call, base in failing:
            edited = _repair_call(edited, call, base, deadline)
        if edited is test:
            raise NoRepair("it fails in a way that an edit of its checks is not tried for")
        was = {(d.prefix, d.pattern, d.line) for d in test.directives}
        changed = {d.prefix for d in edited.directives if (d.prefix, d.pattern, d.line) not in was}
        for call, _ in own:
            if changed.intersection(_prefixes(call)) and len(own) > 1 and _fails(edited, call):
                raise NoRepair(
                    f"its RUN lines share checks and now disagree (RUN at line {call.line}); "
                    "split the shared lines by prefix"
                )
    except TimeoutError:
        raise NoRepair("its patterns take too long to match") from None
    return edited


def _prefixes(call: FileCheckCall) -> tuple[str, ...]:
    return check_prefixes(" ".join(["FileCheck", *(a for a in call.arguments if "/" not in a)]))


def _input(call: FileCheckCall) -> Input:
    flags = {argument.lstrip("-") for argument in call.arguments}
    options = Options("strict-whitespace" in flags, "match-full-lines" in flags)
    defined = dict(
        argument[2:].lstrip("#").partition("=")[::2]
        for argument in call.arguments
        if argument.startswith("-D")
    )
    implicit_not = tuple(
        argument.partition("=")[2] or following
        for argument, following in pairwise((*call.arguments, ""))
        if argument.lstrip("-").partition("=")[0] == "implicit-check-not"
    )
    text = options.canonical(call.input.replace("\r\n", "\n"))
    return Input(text, options, defined, implicit_not)


def _blocks(test: TestFile, call: FileCheckCall, given: Input) -> list[Block]:
    prefixes = _prefixes(call)
    return list(blocks([d for d in test.directives if d.prefix in prefixes], given))


def _fails(test: TestFile, call: FileCheckCall) -> bool:
    given = _input(call)
    outcome: Variables | Directive = given.defined
    for block in _blocks(test, call, given):
        if isinstance(outcome, Directive):
            break
        outcome = run_block(block._replace(variables=outcome), given)
    return isinstance(outcome, Directive)


def _repair_call(
    test: TestFile, call: FileCheckCall, base: str | None, deadline: float
) -> TestFile:
    given = _input(call)
    unchanged = _unchanged_lines(given, base) if base else set()
    variables = given.defined
    edits: list[Directive] = []
    for block in _blocks(test, call, given):
        block = block._replace(variables=variables)
        outcome = run_block(block, given)
        if isinstance(outcome, Directive):
            if outcome.kind is Kind.NOT:
                raise forbids(outcome)
            if len(block.directives) > _MAX_BLOCK:
                raise NoRepair(f"line {outcome.line} is in a block of too many checks to align")
            block = block._replace(directives=realign(block, given, unchanged, deadline))
            edits += block.directives
            outcome = run_block(block, given)
        assert not isinstance(outcome, Directive)
        variables = outcome
    return _rewrite(test, edits) if edits else test


def _unchanged_lines(given: Input, base: str) -> set[int]:
    """Lines that stood between the same neighbours with the base build."""
    old = given.options.canonical(base).split("\n")
    known = set(zip(old, old[1:], old[2:], strict=False))
    new = zip(given.lines, given.lines[1:], given.lines[2:], strict=False)
    return {number for number, triple in enumerate(new, 1) if triple in known}


def _rewrite(test: TestFile, edits: list[Directive]) -> TestFile:
    """Each line keeps its comment marker, indentation and padding, and new lines copy them."""
    originals = {directive.line: directive for directive in test.directives}
    written: dict[int, list[str]] = {}
    for index, edit in enumerate(edits):
        old, line = originals[edit.line], test.lines[edit.line - 1]
        lead = line[: old.column]
        label = f"{old.prefix}{old.suffix}:"
        rest = line[old.column + len(label) :]
        padding = rest[: len(rest) - len(rest.lstrip(" \t"))]
        tail = rest[len(rest.rstrip()) :] if old.pattern else "\r" * rest.endswith("\r")
        if any(after.line == edit.line for after in edits[index + 1 : index + 2]):  # a new line
            if lead.strip(" \t;/#!@*-"):
                raise NoRepair(f"line {edit.line} has code before its check, and needs new lines")
            label = f"{old.prefix}{edit.suffix}:"
            padding = (padding or " ") if edit.pattern else ""
            tail = "\r" * rest.endswith("\r")
        written.setdefault(edit.line, []).append(lead + label + padding + edit.pattern + tail)
    lines = (text for n, line in enumerate(test.lines, 1) for text in written.get(n, [line]))
    return TestFile("\n".join(lines))

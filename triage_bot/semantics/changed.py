"""Finds the functions that a change touches, under each RUN line."""

from collections.abc import Iterator, Sequence

import regex

from triage_bot.filecheck.directives import Directive
from triage_bot.filecheck.options import read_options
from triage_bot.filecheck.pairing import RunPair, paired_runs
from triage_bot.filecheck.runlines import RunLine
from triage_bot.filecheck.testfile import TestFile
from triage_bot.parsers.records import Kind
from triage_bot.records.change import Change
from triage_bot.records.execution import Output
from triage_bot.semantics.job import Job
from triage_bot.semantics.pipeline import tool_of

# What a line outside the functions may define: @table, #0, !0, #[[ATTR0]], [[RNG0:![0-9]+]]
_NAME = regex.compile(r"@[-\w.$]++|[#!]\d++|(?<=\[\[)\w++")
# Attachments that do not bear on what a function computes: !llvm.loop [[LOOP0:![0-9]+]]
_HINT = regex.compile(r"!(?:llvm\.loop|prof|dbg|DIAssignID) \S++|#dbg_.*+")


def jobs_of(change: Change, *, everything: bool = False) -> Iterator[Job]:
    """One for each RUN line whose checks differ. A job's functions need not be in the IR.

    With `everything`, all functions count as changed.
    """
    pairs = paired_runs(change.before, change.after)
    outputs, base_outputs = (_by_run(pairs, o) for o in (change.outputs, change.base_outputs))
    for pair in pairs:
        pair = pair._replace(old={}) if everything else pair
        if (run := pair.new_run) and (names := _changed(change, pair, run.line in outputs)):
            output, base_output = outputs.get(run.line), base_outputs.get(run.line)
            yield Job(
                change.path,
                run,
                change.before,
                change.after,
                names,
                output.text if output else None,
                base_output.text if base_output else None,
                pair.old_run.prefixes if pair.old_run else (),
                output.given if output else None,
            )


def same_input(job: Job, name: str) -> bool:
    """Whether the old code was compiled from the same function."""
    if tool_of(job.run) == "clang":  # its functions are not known by name
        return [line.text for line in job.before.rest] == [line.text for line in job.after.rest]
    return _input_of(job.before, name) == _input_of(job.after, name)


def _input_of(test: TestFile, name: str) -> list[str]:
    return [text for _, text in test.functions.get(name, ())]


def _changed(change: Change, pair: RunPair, has_output: bool) -> tuple[str, ...]:
    before, after = change.before, change.after
    names = [
        name
        for name, checks in pair.new.items()
        if _patterns(checks) != _patterns(pair.old.get(name, ()))
        or (name and _input_of(before, name) != _input_of(after, name))
    ]
    labelled = any(check.kind is Kind.LABEL for checks in pair.new.values() for check in checks)
    if names and has_output and not after.scripts and ("" in names or not labelled):
        # Nothing says which function such a check is about.
        return tuple(filter(None, after.functions))
    if "" in names:
        names += _users_of_changed_definitions(pair)
    # Darwin's assembly calls f `_f`.
    bare = {"_" + name: name for name in after.functions if name}
    names = [name if name in after.functions else bare.get(name, name) for name in names]
    return tuple(dict.fromkeys(filter(None, names)))


def _users_of_changed_definitions(pair: RunPair) -> list[str]:
    """A global, an attribute group or a node may change while a function's own checks do not."""

    def names(check: Directive) -> list[str]:
        found = _NAME.findall(_HINT.sub("", check.pattern))
        # clang's attribute groups mostly name features of the target.
        plain = pair.new_run and tool_of(pair.new_run) != "clang"
        return found if plain else [name for name in found if name.startswith("@")]

    old = {check.pattern for check in pair.old.get("", ())}
    changed: list[str] = []
    users: dict[str, list[str]] = {}
    for check in pair.new[""]:
        if " = " in check.pattern and (found := names(check)):
            changed += found[: check.pattern not in old]
            for used in found[1:]:
                users.setdefault(used, []).append(found[0])
    for name in changed:  # grows
        changed += users.pop(name, ())
    reached = set(changed)
    return [
        function
        for function, checks in pair.new.items()
        if reached and any(reached.intersection(names(check)) for check in checks)
    ]


def _patterns(checks: Sequence[Directive]) -> list[tuple[Kind, str]]:
    return [(check.kind, check.pattern) for check in checks]


def _by_run(pairs: Sequence[RunPair], outputs: Sequence[Output]) -> dict[int, Output]:
    """By the RUN line's number in the new file. Outputs may come from a run of either file."""

    def fit(run: RunLine | None, output: Output) -> bool:
        return bool(
            run and run.line == output.run_line and run.prefixes == prefixes[output.run_line]
        )

    prefixes = {output.run_line: read_options(output.arguments).prefixes for output in outputs}
    new = [(pair.new_run, o) for pair in pairs for o in outputs if fit(pair.new_run, o)]
    old = [(pair.new_run, o) for pair in pairs for o in outputs if fit(pair.old_run, o)]
    return {run.line: output for run, output in max(new, old, key=len) if run}

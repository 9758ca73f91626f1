"""The titles of causes and of repeated edits."""

from collections.abc import Iterable

from triage_bot.diagnosis.failure import lacks_checks
from triage_bot.findings.edits import Edit, Group, Message, Repeated, Title
from triage_bot.findings.finding import Finding
from triage_bot.records.triage import Cause, Drift, Failure, RepeatedEdit
from triage_bot.render.sentences.quoting import narrowed, plain
from triage_bot.render.text import clipped, quoted

_TITLE_WIDTH = 140
_EXAMPLE_WIDTH = 160
_PHRASE_WIDTH = 55

# Each {} is one of the finding's texts, as code.
_TITLES = {
    Title.RETYPED: "{} changes type or width, as in {} → {}",
    Title.REGISTER_CLASS: "{} moves from {} registers to {} registers",
    Title.MORE_OPERANDS: "{} has more operands",
    Title.FEWER_OPERANDS: "{} has fewer operands",
    Title.OTHER_OPERANDS: "Operands of {} change",
    Title.TRADED: "Less use of {}, and more of {}",
    Title.ASSORTED: "Other changes, each in one test only",
    Title.COPIES: "Copies between registers come or go",
    Title.NO_LONGER_EMITTED: "{} is no longer emitted",
    Title.PADDING: "{} lines come, go or change",
    Title.DIAGNOSTIC_GONE: "A diagnostic has gone: {}",
    Title.DIAGNOSTIC_NEW: "A diagnostic is new: {}",
    Title.DIAGNOSTIC_MOVED: "A diagnostic has moved: {}",
    Title.SEVERITY: "{} turns from {} to {}",
    Title.REWORDED: "A diagnostic is reworded: {} → {}",
    Title.COST: "Cost of {} changes",
    Title.VARIABLES_RENAMED: "FileCheck variables are renamed",
    Title.LABELS_RENAMED: "Labels are renamed",
    Title.REGISTERS_RENAMED: "Registers or values are renamed",
    Title.REORDERED: "Independent instructions change places",
    Title.DECLARATIONS: "Register declarations or the printer's comments change",
    Title.LITERALS: "Floating-point literals are spelled differently, with equal values",
    Title.BLOCKS: "Basic blocks come or go",
    Title.MECHANICAL: "Only names, declarations or the order of independent instructions change",
    Title.OTHER_PREFIX: "A hunk stands again under another check prefix",
    Title.SAME_INSTRUCTIONS: "Same instructions, with other operands or in another order",
    Title.BRITTLE: "Hand-written checks depend on the old order or names",
    Title.RELAXED: "The same code, under fewer or looser checks",
    Title.NEW_INPUT: "The test's input or RUN lines change",
    Title.NOT_COMPARED: "The old and new checks could not be compared",
    Title.OTHER_LINES: "Lines change that no RUN line is seen to check",
    Title.JUMP_TABLE_LOST: "A jump table is lost",
    Title.ADDED_TEST: "New test",
    Title.DELETED_TEST: "Deleted test",
    Title.MOVED_TEST: "Only the test's path changes",
    Title.FORBIDDEN_TEXT: "Text that a NOT check forbids appears",
    Title.UNSEEN: "FileCheck fails; the report does not show how",
}
_DRIFTS = {
    Drift.REG_COUNT: "The first lines to differ declare registers",
    Drift.REGISTER: "The first line to differ names another register or value",
    Drift.INSERTED_LINE: "Lines are inserted or moved",
    Drift.REMOVED_LINE: "Lines are removed or moved",
    Drift.OPCODE: "Another instruction stands where the check looks",
    Drift.OPERAND: "Operands differ",
    Drift.COST: "Costs differ",
    Drift.UNKNOWN: "Expected text is not found",
}
_FAILURES = {
    Failure.CRASH: "Crash",
    Failure.TOOL_ERROR: "Tool error",
    Failure.BAD_CHECK: "FileCheck rejects the checks",
    Failure.VERIFY: "Unexpected diagnostics",
    Failure.UNIT: "Unit test fails",
    Failure.UNKNOWN: "Failed",
}
_WORDLESS_FAILURES = {
    Failure.TIMEOUT: "Timed out",
    Failure.XPASS: "Passes, but is marked XFAIL",
    Failure.NONE: "Passes, but its script writes other checks",
}


def sentences(findings: Iterable[Finding]) -> Iterable[str]:
    return map(_title, findings)


def worded_causes(groups: Iterable[Group]) -> tuple[Cause, ...]:
    return tuple(map(_cause, groups))


def worded_edits(edits: Iterable[Repeated]) -> tuple[RepeatedEdit, ...]:
    """Edits with one title are listed as one, with an example of each."""
    titled: dict[str, list[Repeated]] = {}
    for edit in edits:
        titled.setdefault(_title(edit.edit.title), []).append(edit)
    worded = (
        RepeatedEdit(
            title,
            sum(edit.lines for edit in own),
            tuple(sorted({path for edit in own for path in edit.paths})),
            "\n".join(filter(None, (_example(edit.edit) for edit in own))) or None,
            all(edit.noise for edit in own),
        )
        for title, own in titled.items()
    )
    return tuple(sorted(worded, key=lambda edit: -edit.lines))


def _cause(group: Group) -> Cause:
    cause = group.cause
    if isinstance(cause, Edit):
        return Cause(_title(cause.title), group.tests, _example(cause), files=group.files)
    if lacks_checks(cause.words):
        return Cause("A RUN line has no checks", group.tests, command=group.command)
    return Cause(
        clipped(_failure(cause), _TITLE_WIDTH),
        group.tests,
        command=group.command,
        files=group.files,
        message=cause.words or None,
    )


def _failure(message: Message) -> str:
    failure = Failure(message.failure)
    if failure in _WORDLESS_FAILURES:
        return _WORDLESS_FAILURES[failure]
    lead = _FAILURES[failure]
    return f"{lead}: {message.words}" if message.words else f"{lead}; the log does not say why"


def _title(title: Finding) -> str:
    match title.kind, title.texts:
        case Title.DRIFT, [drift]:
            return _DRIFTS[Drift(drift)]
        case Title.REPLACED, ["", added]:
            return f"Adds {_code(added)}"
        case Title.REPLACED, [removed, ""]:
            return f"Drops {_code(removed)}"
        case Title.RESPELT | Title.REPLACED, [old, new]:
            return _becomes(old, new)
        case Title.COMMENT, [old, new]:
            return f"In comments, {_words('', old, new).replace('A line', 'a line', 1)}"
        case Title.WORDS, [family, lost, gained]:
            return _words(family, lost, gained)
        case Title.MORE | Title.FEWER, [name]:
            what = f"calls to {_code(name)}" if name[0] == "@" else f"{_code(name)} instructions"
            return f"{'More' if title.kind is Title.MORE else 'Fewer'} {what}"
        case Title.MORE_LINES | Title.FEWER_LINES, [word]:
            lead = "More" if title.kind is Title.MORE_LINES else "Fewer"
            return f"{lead} lines of {_code(word) if word else 'output'}"
        case Title.PRINTED, [heading]:
            return f"{_code(heading)} changes" if heading else "Printed values change"
    assert isinstance(title.kind, Title)
    return _TITLES[title.kind].format(*map(_code, title.texts))


def _words(family: str, lost: str, gained: str) -> str:
    if lost and gained:
        return f"{_code(family)}: {_becomes(lost, gained)}" if family else _becomes(lost, gained)
    subject = _code(family) if family else "A line"
    return f"{subject} gains {_code(gained)}" if gained else f"{subject} loses {_code(lost)}"


def _becomes(old: str, new: str) -> str:
    return quoted(f"{clipped(old, _PHRASE_WIDTH)} → {clipped(new, _PHRASE_WIDTH)}", _TITLE_WIDTH)


def _code(text: str) -> str:
    return quoted(text, _PHRASE_WIDTH)


def _example(edit: Edit) -> str | None:
    # `[[A]]` and `%a` read alike, but where a variable's name is the edit it must show.
    shown = str if edit.title.kind is Title.VARIABLES_RENAMED else plain
    removed, added = ([shown(line) for line in side] for side in (edit.removed, edit.added))
    if len(removed) == len(added) == 1:
        removed[0], added[0] = narrowed(removed[0], added[0], _EXAMPLE_WIDTH)
    lines = [f"-{line}" for line in removed] + [f"+{line}" for line in added]
    return "\n".join(clipped(" ".join(line.split()), _EXAMPLE_WIDTH) for line in lines) or None

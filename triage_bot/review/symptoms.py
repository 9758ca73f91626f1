"""What the log alone shows of a mismatch, named as the edits of a real diff are."""

from collections import Counter

from triage_bot.model import Check, Drift, FailingTest
from triage_bot.parsers.records import Kind
from triage_bot.review.edits import Edit, find_edits
from triage_bot.review.lines import Dialect, Role, dialect_of, parse_line

_CHECKS_READ = 50
_TITLES = {
    Drift.REG_COUNT: "Register declarations differ first; the log does not show why",
    Drift.REGISTER: "Another register or value name appears first; the log does not show why",
    Drift.INSERTED_LINE: "Lines are inserted or moved",
    Drift.REMOVED_LINE: "Lines are removed or moved",
    Drift.OPCODE: "Another instruction stands where the check looks",
    Drift.OPERAND: "Operands differ",
    Drift.COST: "Costs differ",
    Drift.UNKNOWN: "Expected text is not found",
}


def symptom(test: FailingTest) -> Edit:
    """The commonest kind of mismatch in this test."""
    kinds = [(_title(check), check) for check in test.checks]
    if not kinds:
        title = "FileCheck fails; the report does not show how"
        return Edit(title, title, 1.0, (), ())
    [(title, _)] = Counter(title for title, _ in kinds).most_common(1)
    check = next(check for kind, check in kinds if kind == title)
    kept = check.drift is Drift.INSERTED_LINE or check.kind is Kind.NOT
    removed = (check.expected,) if check.expected and not kept else ()
    return Edit(title, title, 1.0, removed, (check.actual,) if check.actual else ())


def logged_edits(test: FailingTest) -> tuple[Edit, ...]:
    """Respelt instructions. Any other pair of lines in a log may be two unrelated ones."""
    dialect = dialect_of(test.reproduce or "")
    checks = test.checks[:_CHECKS_READ]
    edits: dict[str, Edit] = {}
    for check in checks:
        if check.drift not in (Drift.OPCODE, Drift.OPERAND, Drift.COST):
            continue
        old, new = (parse_line(text or "", dialect) for text in (check.expected, check.actual))
        # Words that a pattern leaves to a regex, or leaves off, are not gained.
        whole = check.kind is Kind.NEXT and "{{" not in old.text
        comparable = old.role is new.role is Role.INSTRUCTION or dialect is Dialect.COST
        if not comparable or not (whole or old.opcode != new.opcode or dialect is Dialect.COST):
            continue
        for key, edit in find_edits([old], [new], dialect).items():
            if edit.weight >= (0.8 if whole else 0.9):
                weight = edit.weight / len(checks) + (edits[key].weight if key in edits else 0)
                edits[key] = edits.get(key, edit)._replace(weight=weight)
    return tuple(edit for edit in edits.values() if edit.weight >= 0.25)


def _title(check: Check) -> str:
    if check.kind is Kind.NOT:
        return "Text that a NOT check forbids appears"
    lines = (check.expected or "", check.actual or "")
    declares = any(line.startswith(".reg ") for line in lines)
    return _TITLES[Drift.REG_COUNT if declares else check.drift]

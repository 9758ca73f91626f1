"""What the log alone shows of a mismatch, named as the edits of a real diff are."""

from collections import Counter
from collections.abc import Hashable

from triage_bot.diagnosis.guesses import line_found
from triage_bot.filecheck.runlines import read_command
from triage_bot.findings.edits import Title
from triage_bot.findings.finding import Finding
from triage_bot.parsers.records import Kind
from triage_bot.records.triage import Check, Drift, FailingTest
from triage_bot.review.explanations import Explanation, explanation, explanations
from triage_bot.targets import is_declaration, parse_line, target_of
from triage_bot.targets.lines import Role

_CHECKS_READ = 50
_TELLING = (Drift.OPCODE, Drift.OPERAND, Drift.COST)


def symptom(test: FailingTest) -> Explanation:
    """The commonest kind of mismatch in this test."""
    if not test.checks:
        return explanation(Finding(Title.UNSEEN), 1.0)
    titles = [_title(check) for check in test.checks]
    [(title, _)] = Counter(titles).most_common(1)
    check = test.checks[titles.index(title)]
    kept = check.drift is Drift.INSERTED_LINE or check.kind is Kind.NOT
    removed = (check.expected,) if check.expected and not kept else ()
    found = line_found(check)
    return explanation(title, 1.0, removed, (found,) if found else ())


def logged_explanations(test: FailingTest) -> list[Explanation]:
    """Respelt instructions. Any other pair of lines in a log may be two unrelated ones."""
    checks = test.checks[:_CHECKS_READ]
    telling = [check for check in checks if check.drift in _TELLING and line_found(check)]
    if not telling:
        return []
    target = target_of(read_command(test.reproduce or ""))
    found: dict[Hashable, Explanation] = {}
    for check in telling:
        old, new = (parse_line(text or "", target) for text in (check.expected, check.actual))
        # Words that a pattern leaves to a regex, or leaves off, are not gained.
        whole = check.kind is Kind.NEXT and "{{" not in old.text
        instructions = old.role is new.role is Role.INSTRUCTION
        if not (old.cost or new.cost or (instructions and (whole or old.opcode != new.opcode))):
            continue
        for each in explanations([old], [new], target):
            if each.weight >= (0.8 if whole else 0.9):
                earlier = found.get(each.key, each._replace(weight=0))
                found[each.key] = earlier._replace(
                    weight=earlier.weight + each.weight / len(checks)
                )
    return [each for each in found.values() if each.weight >= 0.25]


def _title(check: Check) -> Finding:
    if check.kind is Kind.NOT:
        return Finding(Title.FORBIDDEN_TEXT)
    # A whole declaration of registers may also come or go.
    other = check.drift is not Drift.REG_COUNT
    declares = other and any(map(is_declaration, (check.expected or "", check.actual or "")))
    drift = Drift.REG_COUNT if declares else check.drift
    return Finding(Title.DRIFT, (drift if line_found(check) == check.actual else Drift.UNKNOWN,))

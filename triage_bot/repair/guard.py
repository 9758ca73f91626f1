"""Why an edit must be withheld though lit passes it. Deleting a check passes too."""

from collections import Counter
from collections.abc import Iterator

import regex

from triage_bot.filecheck.testfile import HEADER_NOTE, UNUSED_NOTE, Directive, TestFile, View
from triage_bot.parsers.records import Kind

# lit finds these anywhere in a line, in the middle of a check too.
_LIT_KEYWORDS = ("RUN:", "DEFINE:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "ALLOW_RETRIES:", "END.")
_BINARY_OPTION = regex.compile(r"--(?:[\w-]{0,20}?-b(?:i|in|ina|inar|inary)?|clang|opt)(?![\w-])")
_HEADER = regex.compile(regex.escape(HEADER_NOTE) + r"[\w/.-]++(?: UTC_ARGS: .*)?")
_ANYTHING = regex.compile(r"(?:\{\{\^?\.[*+]\$?\}\}|\s)++")
_LINE_BREAK = regex.compile(r"\r(?!\n)|\0")
_GLOBALS = (
    ("attributes", "attributes"),
    ("declare", "declarations"),
    ("@", "globals"),
    ("!", "metadata"),
    ("[[", "metadata"),
)
_SHOWN = 3


def objections(before: TestFile, after: TestFile) -> list[str]:
    """Empty when only checks changed, and all that was checked still is."""
    found = []
    if _lit_lines(before) != _lit_lines(after):
        found.append("it changes a RUN line or another of lit's directives")
    if _foreign_lines(after) - _foreign_lines(before):
        found.append("it adds a line that does more than check")
    found += _lost_checks(before, after)
    markers = _comment_markers(before)
    old, new = _input(before, markers), _input(after, markers)
    if old != new and not (found and "RUN" in found[0]):
        first = next((a for a, b in zip(old, new, strict=False) if a != b), None)
        first = first or max(old, new, key=len)[min(len(old), len(new))]
        found.append(f"it changes the test's input, first at `{first[:80]}`")
    return found


def names_a_binary(test: TestFile) -> bool:
    """`UTC_ARGS: --llc-binary X` beats the command line, so the checks would not be the build's."""
    return any("UTC_ARGS:" in line and _BINARY_OPTION.search(line) for line in test.lines)


def _lit_lines(test: TestFile) -> list[str]:
    present = [keyword for keyword in _LIT_KEYWORDS if keyword in test.text]
    lines = (line for line in test.lines for keyword in present if keyword in line)
    return [" ".join(line.split()) for line in lines]


def _foreign_lines(test: TestFile) -> Counter[str]:
    """Ways for a comment to reach past itself."""
    found = Counter(_LINE_BREAK.findall(test.text))
    found["binary"] = names_a_binary(test)
    if "\\" in test.text:
        found["continued"] = sum(
            d.pattern.endswith("\\") and "//" in test.lines[d.line - 1][: d.column]
            for d in test.directives
        )
    return found


def _comment_markers(test: TestFile) -> set[str]:
    """Taken from the original: `;` starts a comment in IR, and nothing in C."""
    leads = {test.lines[d.line - 1][: d.column] for d in test.directives}
    leads.update(test.lines[run.line - 1].partition("RUN:")[0] for run in test.runs)
    markers = {lead.strip() for lead in leads if not lead.strip(" \t;/#!@*-")}
    if "\nbody:" in test.text:
        markers |= {";", "#"}  # MIR has one for YAML and one for the body
    return markers | {marker[:1] for marker in markers if marker[:1] in ";#"} - {""}


def _input(test: TestFile, markers: set[str]) -> list[str]:
    """The test without its checks, the scripts' notes and white space."""
    lines = list(test.lines)
    for directive in test.directives:
        lines[directive.line - 1] = lines[directive.line - 1][: directive.column]
    empty = {"", *markers, *(f"{marker}." for marker in markers)}
    kept = []
    for line in lines:
        text = line.strip()
        if text in empty:
            continue
        if "NOTE: " in text:
            lead, _, note = text.partition("NOTE: ")
            ours = _HEADER.fullmatch(f"NOTE: {note}") or f"NOTE: {note}".startswith(UNUSED_NOTE)
            if ours and lead.strip() in {*markers, *(marker * 2 for marker in markers)}:
                continue
        kept.append(" ".join(text.split()))
    return kept


def _lost_checks(before: TestFile, after: TestFile) -> list[str]:
    losses: dict[str, dict[str, None]] = {}
    per_line = any(script.endswith("update_mc_test_checks.py") for script in before.scripts)
    first_runs = {run.prefixes: run for run in reversed(before.runs) if run.prefixes}
    for prefixes, run in reversed(first_runs.items()):
        found = list(_losses(before.view(prefixes), after.view(prefixes)))
        if per_line:
            unchecked = _checked_lines(before, prefixes) - _checked_lines(after, prefixes)
            found += [("the checks of", line) for line in unchecked]
        for what, where in found:
            reason = f"it loses {what} {{}} (RUN at line {run.line})"
            known = next((key for key in losses if key.startswith(f"it loses {what} ")), reason)
            losses.setdefault(known, {})[where] = None
    return [reason.format(_listed(list(places))) for reason, places in losses.items()]


def _listed(places: list[str]) -> str:
    more = f" and {len(places) - _SHOWN} more" if len(places) > _SHOWN else ""
    return ", ".join(place[:80] for place in places[:_SHOWN]) + more


def _losses(old: View, new: View) -> Iterator[tuple[str, str]]:
    negatives = _negatives(old) - _negatives(new)
    yield from (("the negative check for", pattern) for pattern in negatives)
    # Hand-written checks label basic blocks too, and those can get new names.
    gone, fresh = (
        [f for f in one if f and f not in other] for one, other in ((old, new), (new, old))
    )
    pairs = zip(gone, fresh, strict=True) if len(gone) == len(fresh) else ()
    renamed = {a: b for a, b in pairs if _kinds(old[a]) == _kinds(new[b])}
    for function, was in old.items():
        now = new.get(renamed.get(function, function), [])
        if not function:
            yield from (("the checks of", name) for name in _subjects(was) - _subjects(now))
            continue
        had, has = _kinds(was), _kinds(now)
        if had and not (has.keys() - {Kind.LABEL} if had.keys() - {Kind.LABEL} else has):
            yield "the checks of", function
        elif any(has[kind] < had[kind] for kind in (Kind.DAG, Kind.COUNT)):
            yield "hand-added -DAG or -COUNT checks in", function
        elif (had[Kind.NEXT] and not has[Kind.NEXT]) or len(now) - has.total() > len(
            was
        ) - had.total():
            yield "strictness in", function


def _kinds(directives: list[Directive]) -> Counter[Kind]:
    return Counter([d.kind for d in directives if not _matches_anything(d)])


def _matches_anything(directive: Directive) -> bool:
    return directive.pattern.startswith("{{") and bool(_ANYTHING.fullmatch(directive.pattern))


def _negatives(view: View) -> Counter[str]:
    return Counter(
        f"{d.pattern} in {function}" if function else d.pattern
        for function, directives in view.items()
        for d in directives
        if d.kind is Kind.NOT
    )


def _subjects(directives: list[Directive]) -> set[str]:
    """What is checked outside functions."""
    return {
        next((name for start, name in _GLOBALS if d.pattern.startswith(start)), "the file's output")
        for d in directives
        if d.kind is not Kind.NOT and not _matches_anything(d)
    }


def _checked_lines(test: TestFile, prefixes: tuple[str, ...]) -> Counter[str]:
    """An assembler test has no functions: each instruction has its checks below it."""
    directives = {d.line: d for d in test.directives}
    checked = Counter[str]()
    instruction = None
    for number, line in enumerate(test.lines, 1):
        if number not in directives:
            if line.strip() and not line.lstrip().startswith(("//", "#", ";")):
                instruction = " ".join(line.split())
        elif (
            instruction
            and (d := directives[number]).prefix in prefixes
            and not _matches_anything(d)
        ):
            checked[instruction] += 1
            instruction = None
    return checked

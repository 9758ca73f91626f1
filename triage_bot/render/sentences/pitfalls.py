"""Traps in a test's checks."""

from collections.abc import Iterable, Iterator

from triage_bot.findings.finding import Finding
from triage_bot.findings.pitfalls import Pitfall
from triage_bot.render.sentences.coverage import a_few
from triage_bot.render.text import quoted


def sentences(findings: Iterable[Finding]) -> Iterator[str]:
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.kind, finding.numbers), []).append(finding)
    for found in groups.values():
        first = found[0]
        if first.kind is Pitfall.PREFIX_CONFLICT:
            *lines, last = map(str, first.numbers)
            runs = f"RUN lines {', '.join(lines)} and {last}"
            prefixes = a_few(prefix for each in found for prefix in each.texts)
            functions = a_few(each.function for each in found)
            yield (
                f"{runs if lines else f'the FileCheck calls of RUN line {last}'} share {prefixes} "
                f"and now conflict: they print different code for {functions}"
            )
        elif first.kind is Pitfall.ADDED_WILDCARD:
            lines_added = a_few(f"{each.texts[0]}: {{{{.*}}}}" for each in found)
            yield f"the script adds {lines_added}, which matches anything, for each unused prefix"
        else:
            text, name = first.texts
            defines = text.startswith(f"[[{name}:")
            what = f"{quoted(f'[[{name}:')} defines" if defines else f"{quoted(text)} uses"
            yield (
                f"on line {first.line}, {what} a FileCheck variable; to match {quoted(text)} "
                "as text, put `{LITERAL}` before the directive's colon"
            )

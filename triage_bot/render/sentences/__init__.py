"""Findings in words. Each file here words the kinds of the file of the same name in findings/."""

from collections.abc import Iterable
from importlib import import_module

from triage_bot.findings.finding import Finding


def sentences(findings: Iterable[Finding]) -> tuple[str, ...]:
    """Plain text, in the findings' order. One sentence may cover several findings."""
    areas: dict[str, list[Finding]] = {}
    for finding in findings:
        areas.setdefault(type(finding.kind).__module__.rpartition(".")[2], []).append(finding)
    return tuple(
        sentence
        for area, found in areas.items()
        for sentence in import_module(f"{__name__}.{area}").sentences(found)
    )

"""The pull request comment: counts and next steps first, details folded, diffs while they fit."""

import shlex
from urllib.parse import quote

from triage_bot.model import Compiler, FailingTest, Triage, join_diffs
from triage_bot.render import groups
from triage_bot.render.groups import PATCHED, Group, Groups, count
from triage_bot.render.markdown import code, details, fence, printable, prose, table
from triage_bot.render.patches import DEFAULT_PATCH, PATCH_NAMES
from triage_bot.render.sections import Detail, Sections

MARKER = "<!-- triage-bot -->"
# GitHub's limit is 65,536 characters. Counting bytes is safe however it counts them.
MAX_BYTES = 64_000

_DETAILS = (
    Detail(rows=60, names=300, checks=12),
    Detail(rows=40, names=300, checks=2),
    Detail(rows=20, names=60, checks=1),
    Detail(rows=10, names=10, checks=1),
    Detail(rows=3, names=3, checks=0),
    Detail(rows=0, names=1, checks=0),
)
_PROSE_BYTES = 45_000  # the rest is kept for diffs
_HEAD_BYTES = 500  # what the way to apply the patch can grow by
_COMPILERS = {
    Compiler.NONE: "No compiler was at hand, so nothing was verified.",
    Compiler.LOCAL: "Checked with the given build.",
    Compiler.CI: "Checked in the pull request's CI job.",
    Compiler.OPERATOR: "Checked with the bot's own build of this pull request.",
}


def render_comment(
    triage: Triage,
    *,
    report_url: str | None = None,
    patch_url: str | None = None,
    commit: str | None = None,
) -> str:
    grouped = groups.grouped(triage)
    at = f" at {code(commit[:12])}" if commit else ""
    if not triage.failed:
        return f"{MARKER}\n{groups.headline(triage, grouped)}{at}.\n"
    head, foot = _head(triage, grouped), _foot(triage, at, report_url)
    for detail in _DETAILS:
        body = _body(triage, grouped, detail)
        size = _size([MARKER, *head, *body, foot, patch_url or ""])
        if size < _PROSE_BYTES:
            break
    diffs, all_inline = _diffs(grouped, MAX_BYTES - size - _HEAD_BYTES)
    head[2:2] = _how_to_apply(grouped, patch_url, all_inline)
    return f"{MARKER}\n" + "\n\n".join(filter(None, [*head, *body, *diffs, foot])) + "\n"


def _size(parts: list[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _head(triage: Triage, grouped: Groups) -> list[str]:
    rows = [
        [f"{len(tests):,}", group.happened, group.action]
        if group in (*PATCHED, *groups.EXCUSED, Group.UNTRIED, Group.NOT_REPRODUCED)
        else [f"**{len(tests):,}**", f"**{group.happened}**", group.action]
        for group, tests in grouped.items()
    ]
    return [
        f"## {groups.headline(triage, grouped)}",
        table("| Tests | What happened | What to do |\n|--:|---|---|", rows) if rows else "",
        " ".join(map(prose, groups.caveats(triage))),
    ]


def _how_to_apply(grouped: Groups, patch_url: str | None, all_inline: bool) -> list[str]:
    if not any(group in grouped for group in PATCHED):
        return []
    if patch_url:
        return [fence(f"curl -fsSL {shlex.quote(patch_url)} | git apply", "sh")]
    if all_inline:
        return ["Pass the patch below to `git apply` in the repository's root."]
    note = "from `replay --output-dir`; too large to show whole"
    return [f"In the repository's root, run `git apply {DEFAULT_PATCH}` ({note})."]


def _body(triage: Triage, grouped: Groups, detail: Detail) -> list[str]:
    parts = []
    if errors := triage.build_errors:
        shown = errors[: min(detail.rows, 5) or 1]
        text = "\n".join(f"FAILED: {e.target[:300]}\n{e.message[:800]}" for e in shown)
        parts.append(f"### Build errors ({len(errors):,})\n\n{fence(text, 'text')}")
    sections = Sections(triage, detail)
    parts += [sections.render(group, tests) for group, tests in grouped.items()]
    regenerable = (*PATCHED, Group.UNTRIED)
    tests = [test for group in regenerable for test in grouped.get(group, ())]
    if commands := _commands(tests, detail):
        lead = "From the repository's root, with your build in `build`:"
        if any(group in grouped for group in PATCHED):
            parts.append(details("Regenerate them yourself", f"{lead}\n\n{commands}"))
        else:
            parts.insert(bool(errors), _shown_or_folded(f"{lead}\n\n{commands}"))
    return parts


def _shown_or_folded(text: str) -> str:
    return text if text.count("\n") <= 15 else details("The command that regenerates them", text)


def _commands(tests: list[FailingTest], detail: Detail) -> str:
    lines = []
    for start, paths in groups.update_commands(tests)[: detail.rows]:
        lines.append(" \\\n  ".join([start, *paths[: detail.names]]))
        if len(paths) > detail.names:
            lines.append(f"# and {count(len(paths) - detail.names, 'more file')}; for all of them:")
            lines.append("triage-bot replay LOG --build build --apply")
    return fence("\n".join(lines), "sh") if lines else ""


def _diffs(grouped: Groups, room: int) -> tuple[list[str], bool]:
    """Whole files' diffs, smallest first; and whether the default patch is all there."""
    parts = []
    complete = True
    for group in (Group.HAND_EDITED, Group.MECHANICAL, Group.CHANGED, Group.SUSPICIOUS):
        tests = grouped.get(group, [])
        room -= 300 if tests else 0
        shown = []
        for test in sorted(tests, key=lambda test: len(test.fix.diff or "")):
            diff = test.fix.diff or ""
            # The fence may be as long as the diff's own backticks, twice.
            size = len(diff.encode()) + 2 * diff.count("`")
            # A diff that Markdown would alter, such as one with CRLF, would no longer apply.
            if size <= room and printable(diff) == diff:
                room -= size
                shown.append(test)
        complete &= group is Group.SUSPICIOUS or len(shown) == len(tests)
        if shown:
            part = "" if len(shown) == len(tests) else f"the smallest {len(shown):,} of "
            name = PATCH_NAMES[group].removesuffix(".patch")
            warning = "; apply only if intended" if group is Group.SUSPICIOUS else ""
            summary = f"Patch, {name}: {part}{count(len(tests), 'test')}{warning}"
            parts.append(details(summary, fence(join_diffs(shown), "diff")))
    return parts, complete


def _foot(triage: Triage, at: str, report_url: str | None) -> str:
    folders = groups.folders(triage.tests)
    platforms = sorted({platform for test in triage.tests for platform in test.platforms})
    where = ", ".join(code(folder, 80) for folder in folders[:3])
    where += f" and {count(len(folders) - 3, 'more folder')}" if len(folders) > 3 else ""
    facts = [
        f"Tests in {where}" if where else "Tests",
        f" on {', '.join(code(platform, 40) for platform in platforms[:4])}" if platforms else "",
        f"{at}.",
        f" {triage.totals.passed:,} passed." if triage.totals.passed else "",
        f" FileCheck errors: {kinds}." if (kinds := groups.kinds_line(triage)) else "",
        f" {_COMPILERS[triage.compiler]}" if triage.tests else "",
        f" [Whole report]({quote(report_url, safe=':/?=&%#')})" if report_url else "",
    ]
    return f"<sub>{''.join(facts).removeprefix('Tests.').strip()}</sub>"
